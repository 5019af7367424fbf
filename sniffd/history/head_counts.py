"""Carries a history's head counts over to today's settings and model, and judges them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sniffd.calibration.acceptance import Verdict, judge
from sniffd.calibration.carry_over import changed, ratio_from
from sniffd.calibration.device_counts import DeviceCounts, covered_counts
from sniffd.calibration.fit import CalibrationData
from sniffd.calibration.head_counts import HeadCount
from sniffd.calibration.setup import Setup
from sniffd.counting.people import to_people
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration


class Assessment(NamedTuple):
    verdict: Verdict
    set_aside: Mapping[int, str] = {}  # why, by the entry's id
    warnings: Sequence[str] = ()  # of what a change of settings or model has cost


def assess(entries: Sequence[EnteredCount], settings: Settings, setup: Setup) -> Assessment:
    """`entries` are in time order. The fit is for counts that `setup` shapes."""
    set_aside = _set_aside(entries, setup)
    usable = [entry for entry in entries if entry.id not in set_aside]
    limit_dbm = settings.filter.min_rssi_dbm
    converted = [entry for entry in usable if ratio_from(entry.setup.estimator, settings)]
    verdict, warnings = judge(_data(converted, settings, setup), limit_dbm), []
    if of_another_model := {entry.id for entry in usable} - {entry.id for entry in converted}:
        if verdict.fit:
            set_aside |= dict.fromkeys(of_another_model, "newer head counts replace those of another model")
        else:
            verdict = judge(_data(usable, settings, setup), limit_dbm)
            warnings.append(
                f"Head counts made with another model, whose counts cannot be converted: "
                f"{len(of_another_model)}. They stay in use as they are, so `people` may be off, until "
                "enough new head counts replace them."
            )
    if set_aside and not verdict.fit:
        names = sorted({name for entry in entries for name in setup.changes_since(entry.setup)})
        warnings.append(
            f"Head counts set aside, as they were taken before {changed(names)}: {len(set_aside)}. "
            "Undo that, or take new ones."
        )
    return Assessment(verdict, set_aside, warnings)


def assess_beside(
    calibration: Calibration, entries: Sequence[EnteredCount], settings: Settings, setup: Setup
) -> Assessment:
    """For a room whose settings have a calibration. That is in use, and the head counts only score it."""
    usable = [entry for entry in entries if not setup.changes_since(entry.setup)]
    data, limit_dbm = _data(usable, settings, setup), settings.filter.min_rssi_dbm
    sentences = ["The calibration in the settings is in use."]
    counted = data.with_joined(calibration.joined_weight).devices_at(
        calibration.signal_limit_dbm or limit_dbm
    )
    if usable:
        people = [to_people(devices, calibration.devices, calibration.people) for devices in counted]
        sentences.append(
            f"On these head counts it is off by {data.error_of(np.array(people)):.1f} people on average, "
            f"against {data.error_of_devices(limit_dbm):.1f} without it."
        )
    sentences.append(
        "To fit one from head counts in its place, remove the section `[calibration]` and restart sniffd. "
        "If it came with a backup, remove it under Settings, Backup."
    )
    return Assessment(Verdict(" ".join(sentences)), _set_aside(entries, setup))


def for_calibration(entries: Sequence[EnteredCount]) -> CalibrationData:
    """Takes their ticks as they are."""
    ticks = {entry.tick.time: entry.tick for entry in entries}
    return replace(
        CalibrationData.of(list(map(as_head_count, entries)), device_counts(ticks)),
        unconfirmed=frozenset(as_head_count(entry) for entry in entries if not entry.confirmed),
        devices_then=np.array([entry.tick.devices for entry in entries]),
        limit_then_dbm=entries[0].setup.min_rssi_dbm if entries else None,
    )


def with_typed(history: History, typed: Sequence[HeadCount]) -> list[EnteredCount]:
    """The stored head counts and the `typed` ones, which get ids below 0, in time order."""
    entries = history.head_counts.entries()
    ticks = {int(time): tick for time, _ in typed if (tick := history.tick_at(time))}
    known = [*ticks, *(entry.tick.time for entry in entries)] or history.span() or ()
    counts = [*typed, *map(as_head_count, entries)]
    covered = set(covered_counts(counts, set(known), 1)) if typed else set()
    for number, count in enumerate(typed, 1):
        if count in covered and (tick := ticks.get(int(count.time))):
            setup = history.head_counts.setup_at(tick.time)
            entries.append(EnteredCount(-number, count.people, tick, setup, confirmed=True))
    return sorted(entries, key=lambda entry: entry.tick.time)


def ticks_around(history: History, counts: Sequence[HeadCount], margin: int = 0) -> dict[int, StoredTick]:
    """One a minute, in the hours that are within `margin` seconds of a head count."""
    own_hours, reach = {int(count.time // 3600) for count in counts}, margin // 3600
    hours = sorted({hour + offset for hour in own_hours for offset in range(-reach, reach + 1)})
    return {tick.time: tick for hour in hours for tick in history.ticks(3600 * hour, 3600 * (hour + 1), 60)}


def as_head_count(entry: EnteredCount) -> HeadCount:
    return HeadCount(entry.tick.time, entry.people)


def device_counts(ticks: Mapping[int, StoredTick]) -> DeviceCounts:
    """The interval may have changed from tick to tick, so it is given as 1."""
    return DeviceCounts(
        interval_seconds=1,
        devices_above={time: tick.devices_above for time, tick in ticks.items()},
        probing_above={time: tick.probing_above or tick.devices_above for time, tick in ticks.items()},
        joined_above={time: tick.joined_above for time, tick in ticks.items() if tick.joined_above},
        warnings={time: tick.warnings for time, tick in ticks.items()},
    )


def _set_aside(entries: Sequence[EnteredCount], setup: Setup) -> dict[int, str]:
    return {entry.id: changed(names) for entry in entries if (names := setup.changes_since(entry.setup))}


def _data(entries: Sequence[EnteredCount], settings: Settings, setup: Setup) -> CalibrationData:
    return for_calibration([entry._replace(tick=_carried(entry, settings, setup)) for entry in entries])


def _carried(entry: EnteredCount, settings: Settings, setup: Setup) -> StoredTick:
    """Its tick, as it would be counted today. No model counts the joined devices, so they stay."""
    tick, ratio = entry.tick, ratio_from(entry.setup.estimator, settings) or 1
    probing = {limit: ratio * devices for limit, devices in tick.probing_above.items()}
    if tick.joined_above and probing and setup.data_frames is False:
        return tick._replace(devices_above=probing, probing_above=probing, joined_above={})
    devices = {
        limit: total + (ratio - 1) * max(total - tick.joined_above.get(limit, 0), 0)
        for limit, total in tick.devices_above.items()
    }
    return tick._replace(devices_above=devices, probing_above=probing)
