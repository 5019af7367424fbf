"""Crowds of made-up phones that all have one plain habit. The laws are checked on these."""

from dataclasses import dataclass, replace

import numpy as np

from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Signature
from sniffd.counting.window.rolling import empty_table
from sniffd.research.training.chance import log_uniform, pick
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow, together

_VARYING_FIELDS = [Signature._fields.index(field) for field in ("ht_rest", "vendors", "capabilities_high")]
_ELEMENT_FIELDS = [Signature._fields.index(field) for field in ("vendors", "order")]


@dataclass(frozen=True)
class Habit:
    """Each scan is one burst, under a new address."""

    pause_seconds: float
    jitter: float = 0  # each pause is longer or shorter by up to this fraction; 0 for a timer
    sequence_step: int | None = None  # from one scan to the next; None if each starts at random
    swing_db: float = 2.5  # the standard deviation of one phone's signal
    frames: int = 2
    ifat_seconds: float = 0.02
    ifat_spread: float = 0  # between phones, as the standard deviation of its logarithm
    bare: float = 0  # the fraction of the scans that leave out all but the rates
    timers: int = 1  # in each phone, as where an app scans beside the system
    extra_element: bool = False  # in the scans of all timers but the first
    types: int = 1  # of phone, each with its own signature
    places_db: float = 7  # the standard deviation of the phones' mean signals


def habit_without_rhythm(rng: np.random.Generator) -> Habit:
    return Habit(
        pause_seconds=log_uniform(rng, 40, 100),
        jitter=rng.uniform(0.3, 0.9),
        swing_db=rng.uniform(1.5, 4),
        frames=int(rng.integers(1, 5)),
        ifat_seconds=log_uniform(rng, 0.002, 0.1),
        places_db=rng.uniform(2, 10),
    )


def crowd_habit(rng: np.random.Generator) -> Habit:
    habit = replace(habit_without_rhythm(rng), types=pick(rng, (1, 1), (round(log_uniform(rng, 2, 30)), 1)))
    if rng.random() < 0.5:
        return habit
    step = pick(rng, (None, 1), (round(log_uniform(rng, 5, 130)), 1))
    return replace(habit, pause_seconds=log_uniform(rng, 8, 200), jitter=0, sequence_step=step)


def single_habit(rng: np.random.Generator) -> Habit:
    """Anything from a gadget that never pauses to a quiet phone, on a table or in a hand."""
    habit = replace(
        crowd_habit(rng),
        pause_seconds=pick(rng, (log_uniform(rng, 0.1, 4), 1), (log_uniform(rng, 4, 150), 4)),
        jitter=pick(rng, (0.0, 1), (rng.uniform(0, 0.9), 3)),
        swing_db=rng.uniform(1, 9),
    )
    return replace(habit, frames=1) if habit.pause_seconds < 1 else habit


def plain_crowd(
    habit: Habit,
    phones: int,
    rng: np.random.Generator,
    seconds: float = 300,
    sensors: int = 1,
    heard: float = 1,
) -> LabelledWindow:
    """Each sensor hears the fraction `heard` of the scans."""
    scans = int(1.5 * seconds / habit.pause_seconds) + 12
    timers = phones * habit.timers
    pauses = habit.pause_seconds * rng.uniform(1 - habit.jitter, 1 + habit.jitter, (timers, scans))
    times = pauses.cumsum(axis=1) - rng.uniform(4, 5, (timers, 1)) * habit.pause_seconds
    timer, number = np.nonzero((times >= 0) & (times < seconds))
    device = timer // habit.timers

    bursts = empty_table(len(device))
    ifat = rng.lognormal(0, habit.ifat_spread, phones)[device] * habit.ifat_seconds
    bursts["start"], bursts["frames"], bursts["local"] = times[timer, number], habit.frames, True
    bursts["end"] = bursts["start"] + (habit.frames - 1) * ifat
    bursts["shortest_ifat"] = ifat if habit.frames > 1 else np.nan
    bursts["address"] = rng.integers(1, 2**63, len(bursts), np.uint64)
    bursts["sequence"] = rng.integers(SEQUENCE_NUMBERS, size=len(bursts))
    if habit.sequence_step:
        first = rng.integers(SEQUENCE_NUMBERS, size=phones)[device]
        bursts["sequence"] = (first + habit.sequence_step * number) % SEQUENCE_NUMBERS
    bursts["signature"] = _signatures(habit.types, rng)[rng.integers(habit.types, size=phones)[device]]
    if habit.extra_element:
        bursts["signature"][:, _ELEMENT_FIELDS[: rng.integers(1, 3)]] += (timer % habit.timers > 0)[:, None]
    bare = rng.random(len(bursts)) < habit.bare
    bursts["signature"][bare] *= np.isin(Signature._fields, ("rates", "order"))
    bursts["signature"][bare, Signature._fields.index("order")] = 1

    by_sensor = []
    for sensor in range(sensors):
        bursts["sensor"] = sensor
        bursts["rssi_dbm"] = rng.normal(rng.normal(-55, habit.places_db, phones)[device], habit.swing_db)
        by_sensor.append(LabelledBursts(bursts, device).only(rng.random(len(bursts)) < heard))
    return LabelledWindow(together(by_sensor), seconds)


def _signatures(types: int, rng: np.random.Generator) -> np.ndarray:
    """(types, fields). They differ in one field, or in all."""
    signatures = rng.integers(1 << 16, 1 << 17, (types, len(Signature._fields)), np.uint32)
    if rng.random() < 0.5:
        signatures[:, np.arange(signatures.shape[1]) != rng.choice(_VARYING_FIELDS)] = rng.integers(
            1 << 16, 1 << 17
        )
    return signatures


def training_crowd(rng: np.random.Generator, seconds: float) -> LabelledWindow:
    sensors, heard = pick(rng, ((1, 1.0), 3), ((int(rng.integers(2, 4)), rng.uniform(0.5, 1)), 1))
    if rng.random() < 0.4:
        habit, phones = replace(single_habit(rng), bare=pick(rng, (0.0, 5), (rng.uniform(0.2, 0.7), 1))), 1
        if habit.pause_seconds > 20 and not habit.sequence_step and rng.random() < 0.7:
            habit = replace(habit, timers=2, extra_element=rng.random() < 0.5)
    else:
        habit = replace(crowd_habit(rng), ifat_spread=pick(rng, (0.0, 3), (rng.uniform(0.3, 1.5), 1)))
        phones = round(pick(rng, (log_uniform(rng, 2, 100), 6), (log_uniform(rng, 100, 1000), 1)))
    return plain_crowd(habit, phones, rng, seconds, sensors, heard)
