import threading
from functools import partial

import pytest

from sniffd.daemon.chores import Chore, run_chores
from tests.support.program import eventually, running


def test_a_chore_starts_repeats_and_stops_in_that_order():
    done = []
    start, step, stop = (partial(done.append, name) for name in ("start", "step", "stop"))
    with running(partial(run_chores, [Chore(0.01, [step], at_start=[start], at_stop=[stop])])):
        eventually(lambda: len(done) > 3)
    assert (done[0], set(done[1:-1]), done[-1]) == ("start", {"step"}, "stop")


def test_a_slow_chore_skips_its_turns_and_holds_up_no_other():
    release, slow, quick = threading.Event(), [], []
    chores = [Chore(0.01, [partial(slow.append, 1), release.wait]), Chore(0.01, [partial(quick.append, 1)])]
    with running(partial(run_chores, chores)):
        eventually(lambda: slow and len(quick) > 5)
        turns = len(slow)
        release.set()
    assert turns == 1


def test_a_stop_leaves_out_the_remaining_steps_but_none_of_those_for_stopping():
    stop, done = threading.Event(), []
    later, *last = (partial(done.append, name) for name in ("later", "save one", "save two"))
    run_chores([Chore(60, [stop.set, later], at_stop=last)], stop)
    assert done == ["save one", "save two"]


def test_a_chore_that_fails_ends_them_all_after_the_others_have_saved():
    saved = []
    chores = [Chore(0.01, [lambda: 1 / 0]), Chore(60, [], at_stop=[partial(saved.append, True)])]
    with pytest.raises(ZeroDivisionError):
        run_chores(chores, threading.Event())
    assert saved == [True]
