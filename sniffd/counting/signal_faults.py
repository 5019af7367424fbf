"""Recognises a driver that gives no signal strength, or the same one for every frame."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from sniffd.counting.window import BurstTable

# One device that stands still may well keep its signal. Several unlike ones do not share one.
_MIN_SIGNATURES, _MIN_BURSTS = 3, 20


@dataclass
class _Run:
    """A sniffer's latest bursts, as far back as they all have one signal, or all have none (NaN)."""

    rssi_dbm: float = math.nan
    since_start: bool = True
    bursts: int = 0
    signatures: set[bytes] = field(default_factory=set)
    until: float = -math.inf


class SignalFaults:
    """Takes a room's windows in order. The evidence adds up over them, since a quiet one holds little."""

    def __init__(self) -> None:
        self._runs: dict[int, _Run] = defaultdict(_Run)
        self.stuck: list[int] = []  # the sniffers with this fault in the latest window
        self.absent: list[int] = []

    def update(self, bursts: BurstTable) -> None:
        self.stuck, self.absent = [], []
        for sniffer in np.unique(bursts["sniffer"]).tolist():
            run = self._runs[sniffer] = _extended(self._runs[sniffer], bursts, sniffer)
            if math.isnan(run.rssi_dbm):
                if run.since_start or run.bursts >= _MIN_BURSTS:
                    self.absent.append(sniffer)
            elif run.bursts >= _MIN_BURSTS and len(run.signatures) >= _MIN_SIGNATURES:
                self.stuck.append(sniffer)


def _extended(run: _Run, bursts: BurstTable, sniffer: int) -> _Run:
    own = bursts["sniffer"] == sniffer
    rssi_dbm, start = bursts["rssi_dbm"][own], bursts["start"][own]
    weakest, strongest = float(np.fmin.reduce(rssi_dbm)), float(np.fmax.reduce(rssi_dbm))
    if weakest < strongest:
        return _Run(since_start=False)
    if not np.array_equal(strongest, run.rssi_dbm, equal_nan=True):
        run = _Run(strongest, since_start=False)
    run.bursts += int(np.sum(start > run.until))
    run.until = float(start.max())
    for signature in bursts["signature"][own]:
        if len(run.signatures) >= _MIN_SIGNATURES:
            break
        run.signatures.add(signature.tobytes())
    return run
