"""A history's head counts, in the form that a calibration is fitted to."""

import math
from collections.abc import Mapping, Sequence

from sniffd.calibration.device_counts import DeviceCounts
from sniffd.calibration.fit import CalibrationData
from sniffd.calibration.head_counts import HeadCount
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick


def for_calibration(entries: Sequence[EnteredCount]) -> CalibrationData:
    counts = [HeadCount(entry.tick.time, entry.people) for entry in entries]
    return CalibrationData.of(counts, _device_counts({entry.tick.time: entry.tick for entry in entries}))


def read_for_calibration(
    history: History, typed: Sequence[HeadCount]
) -> tuple[list[HeadCount], DeviceCounts]:
    """The stored head counts with the `typed` ones, and the ticks of their hours, which a plot shows."""
    entries = history.head_counts.entries()
    counts = sorted([*typed, *(HeadCount(entry.tick.time, entry.people) for entry in entries)])
    hours = sorted({int(count.time // 3600) * 3600 for count in counts})
    ticks = {tick.time: tick for hour in hours for tick in history.ticks(hour, hour + 3600)}
    ticks |= {math.floor(time): tick for time, _ in typed if (tick := history.tick_at(time))}
    ticks |= {entry.tick.time: entry.tick for entry in entries}
    return counts, _device_counts(dict(sorted(ticks.items())))


def _device_counts(ticks: Mapping[int, StoredTick]) -> DeviceCounts:
    """From the tick that was current at each second. The interval may have changed, so it is given as 1."""
    return DeviceCounts(
        interval_seconds=1,
        devices_above={time: tick.devices_above for time, tick in ticks.items()},
        probing_above={time: tick.probing_above or tick.devices_above for time, tick in ticks.items()},
        joined_above={time: tick.joined_above for time, tick in ticks.items() if tick.joined_above},
        in_doubt={time for time, tick in ticks.items() if tick.warnings},
    )
