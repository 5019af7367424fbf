"""Real devices with an exact truth: an address that is heard for more than two minutes is one device.

Their scans are then given new addresses, so that the count has to find out what is already known.
"""

from collections.abc import Iterable

import numpy as np

from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Probe
from sniffd.counting.groups import Groups, Mask
from sniffd.counting.replay.merging import Recordings, merge
from sniffd.counting.window.bursts import BurstBuilder
from sniffd.counting.window.rolling import BurstTable, concatenate, tabulate
from sniffd.counting.window.tokens import Tokenizer
from sniffd.research.training.labelled import LabelledBursts

KNOWN_AFTER_SECONDS = 120
_SCAN_GAP_SECONDS = 1.5


def bursts_of(probes: Iterable[tuple[int, Probe]]) -> BurstTable:
    """Takes each probe request after the number of its sensor, in order of time."""
    tokenizer, tables = Tokenizer(), [tabulate([])]
    builders: dict[int, BurstBuilder] = {}
    for sensor, probe in probes:
        builder = builders.get(sensor) or builders.setdefault(sensor, BurstBuilder(tokenizer))
        builder.add(probe)
        if builder.full:
            tables.append(tabulate(builder.take_finished(probe.time), sensor))
    tables += [tabulate(builder.take_finished(np.inf), sensor) for sensor, builder in builders.items()]
    bursts = concatenate(tables)
    return bursts.take(np.argsort(bursts["start"], kind="stable"))


def read_bursts(recordings: Recordings, ignored: tuple[bytes, ...]) -> BurstTable:
    """In order of time. `ignored` are the prefixes of addresses to leave out."""
    return bursts_of(
        (sensor, heard)
        for _, sensor, _, heard in merge(recordings, data_frames=False)
        if isinstance(heard, Probe) and not heard.address.startswith(ignored)
    )


def find_known_devices(bursts: BurstTable) -> LabelledBursts:
    by_address = Groups(bursts["address"])
    heard_seconds = by_address.max(bursts["start"]) - bursts["start"][by_address.first_rows]
    known = bursts.compress((heard_seconds > KNOWN_AFTER_SECONDS)[by_address.labels])
    return LabelledBursts(known, Groups(known["address"]).labels)


def disguise(
    heard: LabelledBursts, rng: np.random.Generator, unchanged: Mask | None = None
) -> LabelledBursts:
    """Gives each scan a new random address, and half of the devices a new sequence number for each scan.

    `unchanged` marks the bursts to leave as they are.
    """
    bursts, devices = heard.bursts.copy(), Groups(heard.device)
    order = np.lexsort([bursts["start"], devices.labels])
    pause = bursts["start"][order][1:] - bursts["end"][order][:-1]
    starts_scan = (np.diff(devices.labels[order]) != 0) | (pause > _SCAN_GAP_SECONDS)
    scan = np.append(0, starts_scan.cumsum())[order.argsort()]
    restarts = (rng.random(len(devices)) < 0.5)[devices.labels]
    steps = rng.integers(SEQUENCE_NUMBERS, size=len(bursts))[scan] * restarts
    bursts["sequence"] = (bursts["sequence"] + steps) % SEQUENCE_NUMBERS
    bursts["address"] = rng.integers(1, 2**63, len(bursts), np.uint64)[scan]
    bursts["local"] = True
    if unchanged is not None:
        bursts[unchanged] = heard.bursts[unchanged]
    return LabelledBursts(bursts, heard.device)
