"""Puts devices that were recorded alone into one simulated room, with the paper's model of the signal."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sniffd.capture.frames.records import Probe
from sniffd.counting.groups import Floats, Indices
from sniffd.counting.window.bursts import Burst, BurstBuilder
from sniffd.counting.window.tokens import Tokenizer
from sniffd.research.evaluation.study.dataset import Device
from sniffd.research.simulation.propagation import Propagation

RADIUS_METRES = 5.0
_CORNERS = np.radians([90, 210, 330])
SCENARIO_TITLES = {"S1": "no signal", "S2": "one sensor", "S3": "three sensors"}
SENSOR_PLACES = {
    "S1": np.empty((0, 2)),
    "S2": np.zeros((1, 2)),
    "S3": RADIUS_METRES * np.column_stack([np.cos(_CORNERS), np.sin(_CORNERS)]),
}

_SHADOWING_CUBIC = (-0.0493, 0.3938, -0.5599, 0.4745)
_START_SPREAD_SECONDS = 60  # otherwise all devices would send their first scan at the same moment


@dataclass(frozen=True)
class Scene:
    """One row for each frame, in time order."""

    probes: Sequence[Probe]  # without a signal
    truth: Indices  # the number of the device that sent it
    rssi_dbm: dict[str, Floats]  # for each scenario, one column for each sensor


def shadowing_db(metres: Floats) -> Floats:
    """The paper's cubic turns negative at 6.4 m, so it is held at its value at the room's radius."""
    return np.asarray(np.polyval(_SHADOWING_CUBIC, np.minimum(metres, RADIUS_METRES)))


def make_scene(devices: Sequence[Device], rng: np.random.Generator) -> Scene:
    starts = rng.uniform(0, _START_SPREAD_SECONDS, len(devices)).tolist()
    sent = [
        (probe._replace(time=probe.time + starts[number], rssi_dbm=None), number)
        for number, device in enumerate(devices)
        for probe in device.probes
    ]
    probes, senders = zip(*sorted(sent, key=lambda entry: entry[0].time), strict=True)
    truth = np.array(senders)
    angles, radii = rng.uniform(0, math.tau, len(devices)), RADIUS_METRES * np.sqrt(rng.random(len(devices)))
    places = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])[truth]
    return Scene(probes, truth, {name: _signal(places, at, rng) for name, at in SENSOR_PLACES.items()})


def _signal(places: Floats, sensors: Floats, rng: np.random.Generator) -> Floats:
    metres = np.linalg.norm(places[:, None] - sensors, axis=2)
    loss_db = 10 * Propagation.exponent * np.log10(np.maximum(metres, 1))
    return rng.normal(Propagation.dbm_at_one_metre - loss_db, shadowing_db(metres))


def gather_bursts(probes: Sequence[Probe], tokenizer: Tokenizer) -> tuple[list[Burst], Indices]:
    """The daemon's bursts in time order, and the number of each frame's burst."""
    builder = BurstBuilder(tokenizer)
    for probe in probes:
        builder.add(probe)
    bursts = sorted(builder.take_finished(math.inf), key=lambda burst: burst.start)
    by_address: dict[int, list[int]] = defaultdict(list)
    for number, burst in enumerate(bursts):
        by_address[burst.address].append(number)

    def burst_of(probe: Probe) -> int:
        numbers = by_address[tokenizer.token(probe.address)]
        return numbers[bisect_right(numbers, probe.time, key=lambda number: bursts[number].start) - 1]

    return bursts, np.array([burst_of(probe) for probe in probes])
