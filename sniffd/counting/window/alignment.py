"""Makes a window's bursts comparable: one token for each address, and one clock for all sensors."""

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.groups import Floats, Groups
from sniffd.counting.window.rolling import BurstTable, concatenate, sensors_in

Tokens = NDArray[np.uint64]

_MIN_SHARED_BURSTS = 3
_MIN_ADDRESSES_TO_COMPARE = 60  # two real sensors may have only 5% of them in common
_MAX_OFFSET_SECONDS, _MIN_FRACTION_TOGETHER = 5.0, 0.2


def align(probes: BurstTable, stations: BurstTable | None = None) -> BurstTable:
    """A copy of the rows of both, in order, with their tokens and the probes' times corrected."""
    aligned = concatenate([probes] if stations is None else [probes, stations])
    aligned["address"] = current_tokens(aligned["address"], aligned)
    _remove_clock_offsets(aligned[: len(probes)])
    return aligned


def current_tokens(tokens: Tokens, bursts: BurstTable) -> Tokens:
    """Translates tokens from before a key rotation, using the bursts that carry both the old and the new."""
    with_both = np.flatnonzero(bursts["former_address"])
    if not len(with_both):
        return tokens
    former, first = np.unique(bursts["former_address"][with_both], return_index=True)
    at = np.searchsorted(former, tokens).clip(max=len(former) - 1)
    return np.where(former[at] == tokens, bursts["address"][with_both[first]][at], tokens)


def sensors_disagree(bursts: BurstTable) -> bool:
    """Whether a sensor hears many addresses, but hardly any at the same time as the others do.

    Takes bursts that are not aligned: that moves them, but cannot make two windows cover the same minutes.
    """
    sensors = sensors_in(bursts)
    for sensor in sensors if len(sensors) > 1 else ():
        own = bursts["sensor"] == sensor
        (tokens, starts), (their_tokens, their_starts) = _heard_once(bursts[own]), _heard_once(bursts[~own])
        if min(len(tokens), len(their_tokens)) >= _MIN_ADDRESSES_TO_COMPARE:
            shared, here, there = np.intersect1d(tokens, their_tokens, return_indices=True)
            together = np.sum(abs(starts[here] - their_starts[there]) <= _MAX_OFFSET_SECONDS)
            if together <= _MIN_FRACTION_TOGETHER * len(shared):
                return True
    return False


def _heard_once(bursts: BurstTable) -> tuple[Tokens, Floats]:
    """The addresses that were heard at only one moment, and those moments."""
    by_address = Groups(bursts["address"])
    first, last = by_address.min(bursts["start"]), by_address.max(bursts["start"])
    once = last - first <= _MAX_OFFSET_SECONDS
    return bursts["address"][by_address.first_rows][once], first[once]


def _remove_clock_offsets(bursts: BurstTable) -> None:
    """Shifts each sensor's times by its median offset from the lower-numbered ones, in bursts both heard."""
    burst_id = bursts["address"] + bursts["sequence"]  # tokens are random, so these sums do not collide
    for sensor in sensors_in(bursts)[1:]:
        own, others = bursts["sensor"] == sensor, bursts["sensor"] < sensor
        # An ID that this sensor heard twice is from a device that repeats its sequence number: skip it.
        ids, first, copies = np.unique(burst_id[own], return_index=True, return_counts=True)
        _, in_own, in_others = np.intersect1d(ids[copies == 1], burst_id[others], return_indices=True)
        if len(in_own) >= _MIN_SHARED_BURSTS:
            starts = bursts["start"][own][first[copies == 1]][in_own]
            offset = np.median(starts - bursts["start"][others][in_others])
            bursts["start"][own] -= offset
            bursts["end"][own] -= offset
