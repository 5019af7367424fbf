"""The one way to do something every so often. Capture and estimation have threads of their own."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

Step = Callable[[], object]

_LONGEST_WAIT_SECONDS = 1.0  # so that a chore which has failed is noticed soon


@dataclass(frozen=True, eq=False)
class Chore:
    """Its steps, such as one for each room, run in turn. A stop waits for the step, and not for the rest."""

    every_seconds: float
    steps: Sequence[Step]
    at_start: Sequence[Step] = ()
    at_stop: Sequence[Step] = ()


def run_chores(chores: Sequence[Chore], stop: threading.Event) -> None:
    """A slow chore skips its own turns, and holds up no other. An error in one ends them all."""

    def run(steps: Sequence[Step]) -> None:
        for step in steps:
            if not stop.is_set():
                step()

    def finish(chore: Chore) -> None:
        turns[chore].exception()  # waits for it
        for step in chore.at_stop:
            step()

    # The pool starts a thread only when all that it has are busy.
    with ThreadPoolExecutor(2 * len(chores) or 1, "chore") as pool:
        turns: dict[Chore, Future[None]] = {
            chore: pool.submit(run, [*chore.at_start, *chore.steps]) for chore in chores
        }
        due = {chore: time.monotonic() + chore.every_seconds for chore in chores}
        try:
            while not stop.wait(
                min([_LONGEST_WAIT_SECONDS, *(at - time.monotonic() for at in due.values())])
            ):
                for chore in chores:
                    if done := turns[chore].done():
                        turns[chore].result()
                    if due[chore] <= time.monotonic():
                        due[chore] = time.monotonic() + chore.every_seconds
                        if done:
                            turns[chore] = pool.submit(run, chore.steps)
        finally:
            list(pool.map(finish, chores))
