"""Makes a window's bursts comparable: one token for each address, and one clock for all sniffers."""

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.window import BurstTable

Tokens = NDArray[np.uint64]

_MIN_SHARED_BURSTS = 3


def align(bursts: BurstTable) -> BurstTable:
    """A copy with the same rows in the same order, and with their tokens and times corrected."""
    aligned = bursts.copy()
    aligned["address"] = current_tokens(bursts["address"], bursts)
    _remove_clock_offsets(aligned)
    return aligned


def current_tokens(tokens: Tokens, bursts: BurstTable) -> Tokens:
    """Translates tokens from before a key rotation, using the bursts that carry both the old and the new."""
    with_both = np.flatnonzero(bursts["former_address"])
    if not len(with_both):
        return tokens
    former, first = np.unique(bursts["former_address"][with_both], return_index=True)
    at = np.searchsorted(former, tokens).clip(max=len(former) - 1)
    return np.where(former[at] == tokens, bursts["address"][with_both[first]][at], tokens)


def _remove_clock_offsets(bursts: BurstTable) -> None:
    """Shifts each sniffer's times by its median offset from the lower-numbered ones, in bursts both heard."""
    burst_id = bursts["address"] + bursts["sequence"]  # tokens are random, so these sums do not collide
    for sniffer in np.unique(bursts["sniffer"])[1:]:
        own, others = bursts["sniffer"] == sniffer, bursts["sniffer"] < sniffer
        # An ID that this sniffer heard twice is from a device that repeats its sequence number: skip it.
        ids, first, copies = np.unique(burst_id[own], return_index=True, return_counts=True)
        _, in_own, in_others = np.intersect1d(ids[copies == 1], burst_id[others], return_indices=True)
        if len(in_own) >= _MIN_SHARED_BURSTS:
            starts = bursts["start"][own][first[copies == 1]][in_own]
            offset = np.median(starts - bursts["start"][others][in_others])
            bursts["start"][own] -= offset
            bursts["end"][own] -= offset
