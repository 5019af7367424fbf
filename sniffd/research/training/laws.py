"""The laws that every model must keep, whatever it was trained on. Each is tried on random habits and sizes.

A law gives None if it holds, and else what went wrong. Chance moves the count of one small window, so small
crowds are drawn several times, and the law is about their mean.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from sniffd.core.reasons import MAX_TESTED_DEVICES
from sniffd.counting.model import Model
from sniffd.counting.ranges import Count
from sniffd.research.training.chance import log_uniform
from sniffd.research.training.labelled import LabelledWindow, together
from sniffd.research.training.plain_crowds import (
    Habit,
    crowd_habit,
    habit_without_rhythm,
    plain_crowd,
    single_habit,
)
from sniffd.research.training.scores import count_alone

Law = Callable[[Model, np.random.Generator], str | None]

_PHONES_IN_ALL, _LEAST_DRAWS, _MOST_DRAWS = 400, 2, 16


def one_device_is_one(model: Model, rng: np.random.Generator) -> str | None:
    habit = single_habit(rng)
    devices = _mean_count(model, _crowds(habit, 1, rng)).devices
    return None if 0.9 <= devices <= 1.5 else f"one device counts as {devices:.2f}, with {habit}"


def twice_the_phones_count_twice(model: Model, rng: np.random.Generator) -> str | None:
    habit, phones = crowd_habit(rng), round(log_uniform(rng, 5, MAX_TESTED_DEVICES / 2))
    # A ratio of two small counts swings the most.
    crowds = [each for _ in range(4 if phones < 10 else 1) for each in _crowds(habit, 2 * phones, rng)]
    halves = [crowd._replace(heard=crowd.heard.only(crowd.heard.device < phones)) for crowd in crowds]
    ratio = _mean_count(model, crowds).devices / _mean_count(model, halves).devices
    return (
        None
        if 1.5 <= ratio <= 2.7
        else f"twice {phones} phones count {ratio:.2f} times as many, with {habit}"
    )


def crowds_add_up(model: Model, rng: np.random.Generator) -> str | None:
    habits, phones = [crowd_habit(rng), crowd_habit(rng)], round(log_uniform(rng, 5, 300))
    one, other = (_crowds(habit, phones, rng) for habit in habits)
    both = [a._replace(heard=together([a.heard, b.heard])) for a, b in zip(one, other, strict=True)]
    ratio = _mean_count(model, both).devices / sum(_mean_count(model, each).devices for each in (one, other))
    return (
        None
        if 0.8 <= ratio <= 1.25
        else f"two crowds of {phones} count {ratio:.2f} times their sum, with {habits}"
    )


def without_evidence_the_rate_counts(model: Model, rng: np.random.Generator) -> str | None:
    # Scans that all have one signal would be evidence of one device.
    habit = replace(habit_without_rhythm(rng), places_db=rng.uniform(4, 10))
    phones = round(log_uniform(rng, 10, MAX_TESTED_DEVICES))
    devices, low, high = _mean_count(model, _crowds(habit, phones, rng))
    if phones / 2 <= devices <= 2 * phones and low <= phones <= high:
        return None
    return f"{phones} phones count as {devices:.0f}, or {low:.0f} to {high:.0f}, with {habit}"


def a_second_sensor_does_no_harm(model: Model, rng: np.random.Generator) -> str | None:
    """For one habit it may, by luck, so this is about the mean over many."""
    two = [
        plain_crowd(
            crowd_habit(rng), round(log_uniform(rng, 5, 50)), rng, sensors=2, heard=rng.uniform(0.5, 1)
        )
        for _ in range(200)
    ]
    one = [crowd._replace(heard=crowd.heard.only(crowd.heard.bursts["sensor"] == 0)) for crowd in two]
    truth = np.array([crowd.devices for crowd in two])
    before, after = (
        fmean(
            abs(
                np.log(
                    (np.array(count_alone(model, map(LabelledWindow.view, crowds)))[:, 0] + 1) / (truth + 1)
                )
            )
        )
        for crowds in (one, two)
    )
    return None if after <= before else f"a second sensor raises the error from {before:.0%} to {after:.0%}"


# Each with how many times it is tried.
LAWS: dict[Law, int] = {
    one_device_is_one: 40,
    twice_the_phones_count_twice: 20,
    crowds_add_up: 10,
    without_evidence_the_rate_counts: 20,
    a_second_sensor_does_no_harm: 1,
}


def breaches(law: Law, model: Model) -> Iterator[str]:
    return filter(None, (law(model, np.random.default_rng([seed, 1])) for seed in range(LAWS[law])))


def _crowds(habit: Habit, phones: int, rng: np.random.Generator) -> list[LabelledWindow]:
    draws = np.clip(_PHONES_IN_ALL // phones, _LEAST_DRAWS, _MOST_DRAWS)
    return [plain_crowd(habit, phones, rng) for _ in range(draws)]


def _mean_count(model: Model, crowds: Sequence[LabelledWindow]) -> Count:
    return Count(*np.mean(count_alone(model, map(LabelledWindow.view, crowds)), axis=0))
