"""Windows of simulated crowds, made quickly: each phone's bursts are made once, and used in many crowds."""

import random

import numpy as np

from benchmarks.accuracy.cases import Case
from sniffd.counting.bursts import BurstBuilder
from sniffd.counting.tokens import Tokenizer
from sniffd.counting.window import WindowView, tabulate
from sniffd.frames.decode import decode
from sniffd.simulation.propagation import Propagation, receive_scans, sniffer_places
from sniffd.simulation.recorded_phones import recorded_scans

CHANNELS_MHZ = (2412, 2437, 2462)
# name: (propagation, sniffers)
SETUPS = {
    "one channel": (Propagation(channels_mhz=CHANNELS_MHZ[:1]), 1),
    "noisier signal": (Propagation(channels_mhz=CHANNELS_MHZ[:1], noise_between_scans_db=3.5), 1),
    "hopping": (Propagation(channels_mhz=CHANNELS_MHZ), 1),
    "three sniffers": (
        Propagation(channels_mhz=CHANNELS_MHZ[:1], noise_between_scans_db=3, fraction_heard=0.6),
        3,
    ),
}
ONE_MODEL = "all of one model"
# size: crowds of it. The error of a small crowd is the noisier.
SIZES = {1: 6, 2: 6, 5: 12, 10: 8, 20: 6, 50: 3, 100: 2, 200: 2}
# The length of the window: how many times as many crowds.
SECONDS = {60: 1, 150: 1, 300: 4, 900: 1}

_POOL_PHONES, _ONE_MODEL_PHONES = 400, 50
_STAY_SECONDS = 1200


def crowd_cases(phones, seed):
    """The truth is the number of phones heard in the window."""
    rng, cases = random.Random(seed), []
    for setup, (propagation, sniffers) in SETUPS.items():
        pool = _pool(phones, _POOL_PHONES, propagation, sniffers, rng)
        cases += [
            Case(*_crowd(rng.sample(pool, size), seconds, rng), size, setup)
            for seconds, times in SECONDS.items()
            for size, crowds in SIZES.items()
            for _ in range(times * crowds)
        ]
    return [case for case in cases + _one_model_cases(phones, rng) if case.truth]


def _one_model_cases(phones, rng):
    """As in a class that was handed tablets."""
    sizes = [size for size in SIZES if 1 < size <= _ONE_MODEL_PHONES]
    return [
        Case(*_crowd(rng.sample(pool, size), seconds, rng), size, ONE_MODEL)
        for pool in (_pool([phone], _ONE_MODEL_PHONES, *SETUPS["one channel"], rng) for phone in phones)
        for seconds in SECONDS
        for size in sizes
    ]


def _pool(phones, size, propagation, sniffers, rng):
    phones_scans = (recorded_scans(phones, rng, 0, _STAY_SECONDS) for _ in range(size))
    return [
        _bursts(receive_scans(scans, rng, propagation, sniffer_places(sniffers))) for scans in phones_scans
    ]


def _crowd(phones, seconds, rng):
    now = rng.uniform(seconds, _STAY_SECONDS)
    heard = [bursts[(bursts["end"] > now - seconds) & (bursts["start"] <= now)] for bursts in phones]
    window = WindowView(now, np.concatenate(heard), seconds, degraded=False)
    return window, sum(len(bursts) > 0 for bursts in heard)


def _bursts(frames_by_sniffer):
    tokenizer, tables = Tokenizer(), []
    for sniffer, frames in enumerate(frames_by_sniffer):
        builder = BurstBuilder(tokenizer)
        for probe in map(decode, frames):
            builder.add(probe)
        tables.append(tabulate(builder.take_finished(np.inf), sniffer))
    return np.concatenate(tables)
