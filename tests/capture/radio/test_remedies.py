from itertools import pairwise

from sniffd.capture.radio.remedies import (
    FIRST_ONE_CHANNEL_SECONDS,
    FIRST_WAIT_SECONDS,
    LONGEST_WAIT_SECONDS,
    Remedies,
    Remedy,
)


def tried(remedies, start, seconds):
    return {now: remedy for now in range(start, start + seconds) if (remedy := remedies.due(now))}


def test_remedies_go_from_mild_to_drastic_and_back_off():
    steps = tried(Remedies(), 0, 24 * 3600)
    assert list(steps.values())[:5] == list(Remedy)
    waits = [later - earlier for earlier, later in pairwise(steps)]
    assert waits == sorted(waits)
    assert (waits[0], waits[-1]) == (FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS)


def test_a_short_recovery_is_no_cure_but_a_long_one_is():
    remedies = Remedies()
    assert [remedies.due(now) for now in (0, 90, 3600)] == [Remedy.RETUNE, Remedy.CYCLE_LINK, Remedy.RETUNE]


def test_hopping_is_tried_again_after_ever_longer_rests():
    remedies = Remedies()
    for start, rest in ((0, FIRST_ONE_CHANNEL_SECONDS), (10_000, 2 * FIRST_ONE_CHANNEL_SECONDS)):
        *_, (now, remedy) = tried(remedies, start, 4 * FIRST_WAIT_SECONDS + 1).items()
        assert remedy is Remedy.ONE_CHANNEL
        assert remedies.on_one_channel(now + rest - 1)
        assert not remedies.on_one_channel(now + rest)
