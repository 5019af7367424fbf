"""What sniffd counted at the times of the head counts."""

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sniffd.calibration.head_counts import HeadCount
from sniffd.core.errors import UserError

log = logging.getLogger(__name__)


class DeviceCounts(NamedTuple):
    """These fields of one tick."""

    devices_above: Mapping[int, float]
    probing_above: Mapping[int, float]
    joined_above: Mapping[int, float] | None = None
    warnings: Sequence[str] = ()


def tick_of(count: HeadCount, interval_seconds: int) -> int:
    """The time of the last tick at or before a head count."""
    return math.floor(count.time / interval_seconds) * interval_seconds


def covered_counts(
    counts: Sequence[HeadCount], ticks: Collection[int], interval_seconds: int
) -> list[HeadCount]:
    """The head counts that were taken while sniffd was counting."""
    covered = [count for count in counts if tick_of(count, interval_seconds) in ticks]
    if not covered:
        heard = (
            f"sniffd counted {time_span(ticks)}" if ticks else "sniffd counted nothing, or lost every count"
        )
        raise UserError(
            f"the head counts run {time_span([count.time for count in counts])}, but {heard};\n"
            "check that they belong together, and see any notes above"
        )
    if missed := len(counts) - len(covered):
        log.warning(
            "leaving out %d of %d head counts: sniffd has no count at their time", missed, len(counts)
        )
    return covered


def time_span(times: Collection[float]) -> str:
    first, last = (datetime.fromtimestamp(time, UTC) for time in (min(times), max(times)))
    return f"from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"
