"""What a simulated crowd is like: its phones, its room and its sensors."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sniffd.research.training.chance import log_uniform, pick, window_seconds
from sniffd.research.training.traces import ONE_CHANNEL, TUNINGS, Tuning


@dataclass(frozen=True)
class Scene:
    """The defaults are a quiet room of 12 by 12 m, with one sensor in its middle."""

    phones: int
    seconds: float = 300
    tuning: Tuning = ONE_CHANNEL
    models: int | None = None  # how many of the sources it draws on; None for all
    popularity: float = 0  # the exponent of Zipf's law over those
    variants: int = 1  # of each model
    variant_field: str = "vendors"  # the field of the signature in which they differ
    variant_popularity: float = 1
    talkative_odds: float = 1  # how much likelier a talkative habit is than the sources have it
    one_habit: bool = False  # all phones of a model are in one state, as in a class that is given tablets
    gadgets: int = 0
    passing: float = 0  # the fraction that stay for only part of the window
    pace: float = 1  # all timers are this much slower than in the sources
    drift: float = 0.05  # and each phone's by up to this fraction
    shared_burst: tuple[int, float] | None = None  # all send this many frames at this IFAT, as with one chip
    ifat_spread: float = 0  # between phones, as the standard deviation of its logarithm
    room_metres: float = 12
    exponent: float = 2.5  # of the path loss
    outside: float = 0  # the fraction behind a wall
    noise_db: float = 2.5  # between scans; NaN for an adapter that gives no signal
    recorded_noise: bool = False  # the signal varies as it did in the recordings, where they have one
    in_hand: float = 0  # the fraction whose signal swings widely
    faint: float = 0  # the fraction of the scans that are much weaker, as from the channel next door
    five_ghz_loss_db: float = 6
    sensors: int = 1
    sensor_ring: float = 0.4  # several stand on a ring of this radius, as a fraction of the room's width
    scans_heard: float = 1  # by each sensor


def random_scene(rng: np.random.Generator) -> Scene:
    """For training: every figure is drawn from a wide range."""
    between, choose = partial(log_uniform, rng), partial(pick, rng)
    sensors = choose((1, 13), (2, 4), (3, 3))
    habits = Scene(
        phones=round(between(2, 80)),
        seconds=window_seconds(rng),
        models=1,
        one_habit=rng.random() < 0.6,
        talkative_odds=between(0.2, 5),
        pace=between(0.7, 1.3),
        drift=choose((0.0, 2), (0.01, 2), (0.1, 1)),
        shared_burst=choose((None, 6), ((int(rng.integers(1, 5)), between(0.002, 0.05)), 1)),
        room_metres=between(6, 30),
        noise_db=rng.uniform(1.5, 4),
        sensors=sensors,
        scans_heard=choose((1.0, 4 if sensors == 1 else 0.6), (between(0.15, 1), 1)),
    )
    # One model in one habit is the hardest crowd, and chance would seldom give a pure one.
    if rng.random() < 0.33:
        return habits
    # Signatures that are almost equal are mostly one phone's in real captures, but need not be.
    if rng.random() < 0.06:
        return replace(habits, phones=round(between(2, 30)), variants=60, variant_popularity=0)
    sizes = (
        (1, 20),
        (between(2, 8), 32),
        (between(8, 60), 38),
        (between(60, 600), 8),
    )
    phones = round(choose(*sizes))
    gadgets = choose((0, 9), (1, 1))
    return replace(
        habits,
        phones=0 if gadgets and phones == 1 else phones,
        tuning=choose(*TUNINGS.items()),
        models=round(between(choose((2, 1), (np.clip(phones / 2, 2, 30), 1)), 100)),
        popularity=rng.uniform(0, 1.2),
        variants=choose((1, 1), (round(between(2, 60)), 1)),
        variant_popularity=rng.uniform(0, 2.2),
        variant_field=choose(("vendors", 3), ("ht_info", 1), ("ht_rest", 1), ("capabilities_high", 1)),
        talkative_odds=choose((between(0.3, 3), 1), (between(0.01, 100), 1)),
        one_habit=rng.random() < 0.3,
        gadgets=gadgets,
        passing=choose((0.0, 3), (rng.uniform(0, 0.6), 2)),
        ifat_spread=choose((0.0, 2), (between(0.05, 0.8), 1)),
        exponent=rng.uniform(2, 3.2),
        outside=choose((0.0, 3), (rng.uniform(0, 0.7), 2)),
        noise_db=choose((rng.uniform(1, 4.5), 23), (rng.uniform(0, 1), 1), (np.nan, 1)),
        recorded_noise=rng.random() < (0.7 if phones < 4 else 0.3),
        in_hand=choose((0.0, 2), (rng.uniform(0, 0.4) if phones > 1 else 1 - gadgets, 1)),
        faint=choose((0.0, 3), (rng.uniform(0, 0.15), 1)),
        five_ghz_loss_db=rng.uniform(0, 10),
        sensor_ring=choose((0.4, 3), (rng.uniform(0, 0.1), 1)),
    )
