"""Writes a simulated crowd of known size: a capture for each sensor, and the truth."""

import csv
import random
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from scapy.utils import RawPcapWriter

from sniffd.capture.frames.records import Frame, LinkType
from sniffd.core.user_files import writing
from sniffd.research.simulation.propagation import Propagation, Scan, receive_scans, sensor_places
from sniffd.research.simulation.synthetic_phones import synthetic_scans

START = 1_800_000_000
_WINDOW_SECONDS = 300

# Takes a random generator and the times of arriving and leaving, and gives one phone's scans.
ScansOf = Callable[[random.Random, float, float], Iterable[Scan]]
# For each phone, what each sensor heard of it.
Crowd = Sequence[Sequence[Sequence[Frame]]]


def simulate_crowd(
    scans_of: ScansOf,
    phones: int,
    start: float,
    seconds: float,
    sensors: int,
    propagation: Propagation,
    seed: int,
) -> Crowd:
    rng, places = random.Random(seed), sensor_places(sensors)
    return [
        receive_scans(scans_of(rng, start, start + seconds), rng, propagation, places) for _ in range(phones)
    ]


def by_sensor(crowd: Crowd) -> list[list[Frame]]:
    return [sorted(chain.from_iterable(heard)) for heard in zip(*crowd, strict=True)]


def steady_crowd(phones: int, start: float, seconds: float, sensors: int = 1) -> list[list[Frame]]:
    """What each sensor hears of synthetic phones that all stay throughout."""
    return by_sensor(simulate_crowd(synthetic_scans, phones, start, seconds, sensors, Propagation(), 0))


def write_capture(path: Path, frames: Iterable[Frame]) -> None:
    with (
        writing(path),
        RawPcapWriter(str(path), linktype=LinkType.RADIOTAP, gz=path.suffix == ".gz") as writer,
    ):
        writer.write_header(None)
        for frame in frames:
            writer.write_packet(frame.data, *divmod(round(frame.time * 1e6), 10**6))


def write_truth(path: Path, crowd: Crowd, seconds: int) -> None:
    """A row a minute. `people` are the phones present; `heard` are those that sent in the last window."""
    times = [sorted(frame.time for frames in phone for frame in frames) for phone in crowd]
    with writing(path), path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["time", "people", "heard"])
        for now in range(START + min(_WINDOW_SECONDS, seconds), START + seconds + 1, 60):
            heard = sum(bisect(sent, now) > bisect(sent, now - _WINDOW_SECONDS) for sent in times)
            table.writerow([datetime.fromtimestamp(now, UTC).isoformat(), len(crowd), heard])
