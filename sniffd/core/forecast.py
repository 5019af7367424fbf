"""A finished forecast, as the outputs read it. Times are Unix seconds."""

from dataclasses import dataclass
from typing import NamedTuple

from sniffd.core.tick import Unit

STEP_SECONDS = 900
MAX_HOURS = 7 * 24


class Expectation(NamedTuple):
    expected: float
    low: float  # of the 80% range
    high: float
    usual: float  # in an ordinary week


class Step(NamedTuple):
    time: int  # a whole quarter of an hour
    open: bool
    expectation: Expectation | None  # None while closed, and at a time of the week that never had a count


class PastError(NamedTuple):
    """How far off the forecasts of the last weeks were, this far ahead."""

    hours_ahead: int
    mean: float
    share: float  # of the mean count


@dataclass(frozen=True)
class Forecast:
    made_at: int
    unit: Unit
    today: tuple[Step, ...]  # the whole day as it was expected at midnight, so none of its counts shows in it
    steps: tuple[Step, ...]  # after `made_at`, for MAX_HOURS
    past_errors: tuple[PastError, ...]

    def until(self, end: int) -> list[Step]:
        return [step for step in self.steps if step.time <= end]

    def at(self, time: int) -> Expectation | None:
        """Of the nearest step."""
        index = round((time - self.steps[0].time) / STEP_SECONDS)
        return self.steps[index].expectation if 0 <= index < len(self.steps) else None
