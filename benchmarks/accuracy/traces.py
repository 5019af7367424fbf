"""What a sniffer hears of single phones, as bursts without a signal. Each is made once, for many crowds."""

import random
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from sniffd.counting.bursts import BurstBuilder
from sniffd.counting.tokens import Tokenizer
from sniffd.counting.window import tabulate
from sniffd.frames.elements import SSID, read_signature
from sniffd.frames.records import Probe
from sniffd.simulation.propagation import Propagation
from sniffd.simulation.recorded_phones import recorded_scans
from sniffd.simulation.synthetic_phones import (
    CHANNELS_MHZ,
    FIVE_GHZ_MHZ,
    gadget_model,
    model_scans,
    phone_model,
    with_five_ghz,
)

SECONDS = 1500
GADGET_SECONDS = 400
_SCREEN_TIMES = (0, 0, 0, 0.15, 0.5, 1)  # of a synthetic model's phones


class Tuning(NamedTuple):
    channels_mhz: tuple[int, ...]
    dwell_seconds: float = 0.5
    frames_heard: float = 1.0


TUNINGS = {
    "one channel": Tuning(CHANNELS_MHZ[:1]),
    "hopping": Tuning(CHANNELS_MHZ),
    "three adapters": Tuning(()),
    "a poor adapter": Tuning(CHANNELS_MHZ[:1], frames_heard=0.45),
    "hopping over two bands": Tuning((*CHANNELS_MHZ, FIVE_GHZ_MHZ)),
    "two bands in turn": Tuning((CHANNELS_MHZ[0], FIVE_GHZ_MHZ), dwell_seconds=7.3),
}


class Trace(NamedTuple):
    bursts: np.ndarray
    scan: np.ndarray  # the number of each burst's scan
    scans_a_minute: float
    signatures: int
    seconds: float


def _source(phones, seed, seconds=SECONDS, tunings=TUNINGS):
    """One model: for each tuning, a trace of each of a few of its phones, which are given as their scans."""
    rng = random.Random(seed)
    phones = [list(scans) for scans in phones]
    on_both_bands = [list(with_five_ghz(scans, rng, seed)) for scans in phones]
    return {
        name: [
            _heard(scans, tuning, seconds, rng)
            for scans in (on_both_bands if FIVE_GHZ_MHZ in tuning.channels_mhz else phones)
        ]
        for name, tuning in tunings.items()
    }


def _heard(scans, tuning, seconds, rng):
    receiver = Propagation(channels_mhz=tuning.channels_mhz, dwell_seconds=tuning.dwell_seconds)
    builder = BurstBuilder(_FixedTokenizer())
    for sent in sorted(sent for scan in scans for sent in scan if receiver.tuned_to(sent, 0)):
        if rng.random() < tuning.frames_heard:
            builder.add(Probe(sent.time, sent.address, sent.sequence % 4096, None, None, *_read(sent.body)))
    bursts = np.sort(tabulate(builder.take_finished(np.inf)), order="start")
    scan = np.searchsorted([scan[0].time for scan in scans], bursts["start"], side="right")
    return Trace(
        bursts, scan, len(scans) * 60 / seconds, len(np.unique(bursts["signature"], axis=0)), seconds
    )


class _FixedTokenizer(Tokenizer):
    """So that a refit gives the same constants every time."""

    def __init__(self):
        super().__init__()
        self._key = bytes(32)


@cache
def _read(body):
    return body[2 : 2 + body[1]] if body[:1] == bytes([SSID]) else b"", read_signature(body)


def synthetic_source(number):
    rng, model = random.Random(number), phone_model(number)
    return _source([model_scans(model, rng, 0, SECONDS, share) for share in _SCREEN_TIMES], number)


def gadget_source(number):
    scans = model_scans(gadget_model(number), random.Random(number), 0, GADGET_SECONDS, 0)
    return _source([scans], number, GADGET_SECONDS, {"one channel": TUNINGS["one channel"]})


def recorded_source(phone):
    rng = random.Random(seed := crc32(phone.name.encode()))
    each_alone = (replace(phone, recordings=[recording]) for recording in phone.recordings)
    return _source([recorded_scans([alone], rng, 0, SECONDS, pace_range=0) for alone in each_alone], seed)
