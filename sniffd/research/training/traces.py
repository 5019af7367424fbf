"""What a sensor hears of one device alone. Each trace is made once, and used in many simulated crowds."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from sniffd.capture.frames.elements import SSID, read_signature
from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Probe, Signature
from sniffd.counting.groups import Groups, Indices
from sniffd.counting.window.rolling import BurstTable
from sniffd.research.simulation.propagation import Propagation, Scan, Transmission
from sniffd.research.simulation.recorded_phones import RecordedPhone, recorded_scans
from sniffd.research.simulation.synthetic_phones import (
    CHANNELS_MHZ,
    FIVE_GHZ_MHZ,
    gadget_model,
    model_scans,
    phone_model,
    with_five_ghz,
)
from sniffd.research.training.known_devices import bursts_of, disguise
from sniffd.research.training.labelled import LabelledBursts

SECONDS = 1200
GADGET_SECONDS = 400
_SCREEN_TIMES = (0, 0, 0.15, 0.5, 1)  # of a synthetic model's phones


class Tuning(NamedTuple):
    """How a sensor listens."""

    channels_mhz: tuple[int, ...]  # none for all at once
    dwell_seconds: float = 0.5
    frames_heard: float = 1.0


ONE_CHANNEL = Tuning(CHANNELS_MHZ[:1])
HOPPING = Tuning(CHANNELS_MHZ)
TWO_BANDS = Tuning((*CHANNELS_MHZ, FIVE_GHZ_MHZ))
# Each with how often training draws it.
TUNINGS = {
    ONE_CHANNEL: 7.0,
    HOPPING: 3.0,
    Tuning(()): 3.0,
    Tuning(CHANNELS_MHZ[1:2], frames_heard=0.5): 3.0,
    TWO_BANDS: 1.5,
    Tuning((CHANNELS_MHZ[0], FIVE_GHZ_MHZ), dwell_seconds=7.3): 1.5,
}


class Trace(NamedTuple):
    bursts: BurstTable  # from time 0; a signal is the real one less its mean, or NaN
    scan: Indices  # the number of each burst's scan
    seconds: float
    scans_a_minute: float

    @classmethod
    def of(cls, bursts: BurstTable, scan: Indices, seconds: float, scans: int) -> "Trace":
        if not np.isnan(bursts["rssi_dbm"]).all():
            bursts["rssi_dbm"] -= np.nanmean(bursts["rssi_dbm"])
        return cls(bursts, scan, seconds, scans * 60 / seconds)


# One model of device: for each tuning, a trace of each of its habits.
Source = Mapping[Tuning, Sequence[Trace]]


def synthetic_source(number: int) -> Source:
    rng, model = random.Random(number), phone_model(number)
    return _source([model_scans(model, rng, 0, SECONDS, share) for share in _SCREEN_TIMES], number)


def recorded_source(phone: RecordedPhone) -> Source:
    rng = random.Random(seed := crc32(phone.name.encode()))
    each_alone = (replace(phone, recordings=[recording]) for recording in phone.recordings)
    return _source([recorded_scans([alone], rng, 0, SECONDS, pace_range=0) for alone in each_alone], seed)


def gadget_trace(number: int) -> Trace:
    rng = random.Random(number)
    scans = list(model_scans(gadget_model(number), rng, 0, GADGET_SECONDS, 0))
    return _heard(scans, ONE_CHANNEL, rng)._replace(seconds=GADGET_SECONDS)


def known_device_sources(known: LabelledBursts, rng: np.random.Generator) -> list[Source]:
    """One for each device that was heard throughout a trace's time. It is the same at any tuning."""
    devices, sources = Groups(known.device), list[Source]()
    for rows in np.split(devices.labels.argsort(kind="stable"), devices.sizes.cumsum()[:-1]):
        heard = LabelledBursts(known.bursts[rows], known.device[rows])
        middle = rng.choice(heard.bursts)
        start = middle["start"] - rng.uniform(0, SECONDS)
        heard = heard.only(heard.bursts["sensor"] == middle["sensor"]).shifted(-start)
        if heard.bursts["start"][0] < SECONDS / 10 and heard.bursts["start"][-1] > SECONDS * 0.9:
            bursts = disguise(heard.between(0, SECONDS), rng).bursts
            scans = Groups(bursts["address"])
            sources.append(dict.fromkeys(TUNINGS, (Trace.of(bursts, scans.labels, SECONDS, len(scans)),)))
    return sources


def _source(habits: Iterable[Iterable[Scan]], seed: int) -> Source:
    rng = random.Random(seed)
    on_one_band = [list(scans) for scans in habits]
    on_both = [list(with_five_ghz(scans, rng, seed)) for scans in on_one_band]
    return {
        tuning: [
            _heard(scans, tuning, rng)
            for scans in (on_both if FIVE_GHZ_MHZ in tuning.channels_mhz else on_one_band)
        ]
        for tuning in TUNINGS
    }


def _heard(scans: Sequence[Scan], tuning: Tuning, rng: random.Random) -> Trace:
    receiver = Propagation(channels_mhz=tuning.channels_mhz, dwell_seconds=tuning.dwell_seconds)
    tuned_to = (sent for scan in scans for sent in scan if receiver.tuned_to(sent, 0))
    heard = [
        sent for sent in sorted(tuned_to, key=lambda sent: sent.time) if rng.random() < tuning.frames_heard
    ]
    bursts = bursts_of((0, _as_probe(sent)) for sent in heard)
    scan = np.searchsorted([scan[0].time for scan in scans], bursts["start"], side="right")
    return Trace.of(bursts, scan, SECONDS, len(scans))


def _as_probe(sent: Transmission) -> Probe:
    sequence = sent.sequence % SEQUENCE_NUMBERS
    return Probe(sent.time, sent.address, sequence, sent.recorded_dbm, None, *_read(sent.body))


@cache
def _read(body: bytes) -> tuple[bytes, Signature]:
    return body[2 : 2 + body[1]] if body[:1] == bytes([SSID]) else b"", read_signature(body)
