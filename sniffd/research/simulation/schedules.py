"""When a simulated phone scans. Every figure is drawn from a wide range, so that no real model is copied."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


@dataclass(frozen=True)
class Schedule:
    """How one model scans while its screen stays on, or off."""

    period_seconds: float
    irregularity: float  # the pauses' standard deviation over their mean; 0 for a timer
    jitter_seconds: float
    slip_probability: float  # that the timer is late, or is restarted early
    doublings: int  # a timer that backs off starts this many halvings below its period
    repeats: int  # scans at each step of backing off
    follow_up_probability: float
    follow_up_seconds: tuple[float, ...]

    @classmethod
    def draw(cls, rng: random.Random, shortest_seconds: float, longest_seconds: float) -> Self:
        period = log_uniform(rng, shortest_seconds, longest_seconds)
        # Frequent scans come from a timer, or else from apps and events, and those come in quick succession.
        irregular = rng.random() < (0.4 if period > 25 else 0.1)
        follows_up = period > 15 and rng.random() < (0.9 if irregular and period < 100 else 0.3)
        return cls(
            period_seconds=period,
            irregularity=rng.uniform(0.1, 1.1 if follows_up or period > 100 else 0.6) if irregular else 0,
            jitter_seconds=log_uniform(rng, 0.001, 0.3),
            slip_probability=rng.choice([0, 0, 0.05, rng.uniform(0, 0.5)]),
            doublings=rng.choice([0, 0, 1, 2, 3]) if period > 40 else 0,
            repeats=rng.randint(1, 5),
            follow_up_probability=rng.uniform(0.25, 0.8) * follows_up,
            follow_up_seconds=tuple(rng.uniform(2, 10) for _ in range(rng.randint(1, 3))),
        )

    def times(self, rng: random.Random, start: float, end: float) -> Iterator[float]:
        time = start
        for number in count():
            if time >= end:
                return
            yield time
            pause, followed_up = self._pause(rng, number), 0.0
            for seconds in self.follow_up_seconds:
                followed_up += seconds + rng.gauss(0, self.jitter_seconds + self.irregularity / 2)
                if (
                    rng.random() >= self.follow_up_probability
                    or not 1 < followed_up < min(pause, end - time) - 1
                ):
                    break
                yield time + followed_up
            time += pause

    def _pause(self, rng: random.Random, number: int) -> float:
        pause: float = self.period_seconds / 2 ** max(self.doublings - number // self.repeats, 0)
        if self.irregularity:
            pause *= rng.gammavariate(self.irregularity**-2, self.irregularity**2)
        elif rng.random() < self.slip_probability:
            pause *= rng.uniform(0.2, 1.9)
        return max(
            pause + rng.gauss(0, min(self.jitter_seconds, pause / 10)), min(self.period_seconds / 3, 1.5)
        )


def scan_times(
    rng: random.Random,
    schedules: tuple[Schedule, Schedule],
    screen_time: float,
    arrives: float,
    leaves: float,
) -> Iterator[tuple[float, bool]]:
    """Each scan's time, and whether the screen is on, as it is for the fraction `screen_time` of the time."""
    cycle_seconds = log_uniform(rng, 200, 2000)
    time, screen_on = (
        arrives - rng.uniform(0, 600),
        rng.random() < screen_time,
    )  # it was scanning before it came
    while time < leaves:
        fraction = screen_time if screen_on else 1 - screen_time
        end = (
            leaves
            if fraction == 1
            else min(time + 10 + rng.expovariate(1 / (cycle_seconds * fraction)), leaves)
        )
        yield from ((at, screen_on) for at in schedules[screen_on].times(rng, time, end) if at >= arrives)
        time, screen_on = end + 2, not screen_on
