"""Carries a history's head counts over to today's settings and model, so that they can be fitted."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sniffd.calibration.assessment import FEWEST_HEAD_COUNTS
from sniffd.calibration.carry_over import changed, ratio_from
from sniffd.calibration.device_counts import DeviceCounts, covered_counts
from sniffd.calibration.head_counts import HeadCount, Sheet
from sniffd.calibration.model import Observation
from sniffd.calibration.setup import Setup
from sniffd.calibration.sheet_fit import Evidence
from sniffd.calibration.zone_check import MAX_SHIFT_SECONDS, check_zone
from sniffd.core.errors import UserError
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.people import People
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick
from sniffd.settings import Settings

log = logging.getLogger(__name__)

_ENOUGH_NEW = 5  # head counts, to outweigh a change


class Carried(NamedTuple):
    observations: dict[int, Observation]  # by the entry's id, in time order
    # The one at the first head count, so that moving the filter's leaves `people` as it is.
    limit_dbm: int
    set_aside: Mapping[int, str]  # why, by the entry's id
    warnings: Sequence[str]  # of what a change of settings or model has cost


def carried_over(entries: Sequence[EnteredCount], settings: Settings, setup: Setup) -> Carried:
    """`entries` are in time order. They are converted to the counts that `setup` shapes."""
    changes = {entry.id: names for entry in entries if (names := setup.changes_since(entry.setup))}
    usable = [entry for entry in entries if entry.id not in changes]
    ratios = {entry.id: ratio_from(entry.setup.estimator, settings) for entry in usable}
    unconverted = [number for number, ratio in ratios.items() if ratio is None]
    set_aside = {number: changed(names) for number, names in changes.items()}
    warnings = []
    if changes and len(usable) < _ENOUGH_NEW:
        every_name = sorted({name for names in changes.values() for name in names})
        warnings.append(
            f"Head counts set aside, as they were taken before {changed(every_name)}: {len(changes)}. "
            "Undo that, or take new ones."
        )
    if len(usable) - len(unconverted) >= _ENOUGH_NEW:
        set_aside |= dict.fromkeys(unconverted, "newer head counts replace those of another model")
        usable = [entry for entry in usable if entry.id not in set_aside]
    elif unconverted:
        warnings.append(
            f"Head counts made with another model, whose counts cannot be converted: {len(unconverted)}. "
            f"They stay in use as they are, so `people` may be off until there are {_ENOUGH_NEW} new ones."
        )
    return Carried(
        {each.id: _observation(each, ratios[each.id] or 1, setup) for each in usable},
        (usable[0].setup.min_rssi_dbm if usable else None) or settings.filter.min_rssi_dbm,
        set_aside,
        warnings,
    )


def evidence_from_history(
    history: History, sheet: Sheet, settings: Settings, are_the_sites: bool
) -> Evidence:
    """The stored head counts and the sheet's. Without the site's own settings, the history's hold."""
    check_zone(sheet, _counted_around(history, sheet.without_zone, MAX_SHIFT_SECONDS))
    entries, setup = _with_typed(history, sheet.counts), Setup.of(settings)
    if entries and not are_the_sites:
        setup = entries[-1].setup.model_copy(update={"estimator": setup.estimator})
    carried = carried_over(entries, settings, setup)
    if carried.set_aside and len(carried.observations) < FEWEST_HEAD_COUNTS:
        raise UserError(carried.warnings[0])
    if not carried.warnings and carried.set_aside:
        log.warning("leaving out %d head counts, taken under other settings", len(carried.set_aside))
    for warning in carried.warnings:
        log.warning("%s", warning)
    observations = [*carried.observations.values()]
    counted = _counted_around(history, [HeadCount(each.time, each.people) for each in observations])
    counted |= {int(each.time): each.heard for each in observations}
    return Evidence(observations, dict(sorted(counted.items())), setup, carried.limit_dbm)


def names_of(history: History) -> set[str]:
    """What a sheet may call its room."""
    return {*filter(None, [history.room_name, history.room().name])}


def _with_typed(history: History, typed: Sequence[HeadCount]) -> list[EnteredCount]:
    """In time order. The typed ones get ids below 0, and take the place of stored ones at their tick."""
    stored = history.head_counts.entries()
    kept_ticks = {entry.tick.time: entry for entry in stored}  # they outlast the ticks of their day
    entries = {}
    for number, (time, people) in enumerate(typed, 1):
        if entry := kept_ticks.get(int(time)):
            entries[time] = entry._replace(id=-number, people=people)
        elif tick := history.tick_at(time):
            entries[time] = EnteredCount(-number, people, tick, history.head_counts.setup_at(tick.time))
    if typed and (entries or not stored):
        covered_counts(typed, {*map(int, entries)} or history.span() or (), 1)
    elif typed:
        log.warning("leaving out the sheet's head counts: sniffd has no count at their time")
    replaced = {entry.tick.time for entry in entries.values()}
    others = [entry for entry in stored if entry.tick.time not in replaced]
    return sorted([*others, *entries.values()], key=lambda entry: entry.tick.time)


def _counted_around(
    history: History, counts: Sequence[HeadCount], margin: int = 0
) -> dict[int, DeviceCounts]:
    """One tick a minute, in the hours that are within `margin` seconds of a head count."""
    own_hours, reach = {int(count.time // 3600) for count in counts}, margin // 3600
    hours = sorted({hour + offset for hour in own_hours for offset in range(-reach, reach + 1)})
    ticks = (tick for hour in hours for tick in history.ticks(3600 * hour, 3600 * (hour + 1), 60))
    return {tick.time: _device_counts(tick) for tick in ticks}


def _device_counts(tick: StoredTick) -> DeviceCounts:
    """The first releases stored fewer series."""
    devices = tick.devices_above or {NO_SIGNAL_LIMIT_DBM: tick.devices}
    return DeviceCounts(devices, tick.probing_above or devices, tick.joined_above, tick.warnings)


def _observation(entry: EnteredCount, ratio: float, setup: Setup) -> Observation:
    """With its tick as it would be counted today. No model counts the joined devices, so they stay."""
    tick, (devices, probing, _, warnings) = entry.tick, _device_counts(entry.tick)
    joined = tick.joined_above
    heard = DeviceCounts(
        {at: count + (ratio - 1) * max(count - joined.get(at, 0), 0) for at, count in devices.items()},
        {at: ratio * count for at, count in probing.items()},
        None if setup.data_frames is False else joined,
        warnings,
    )
    said = None if tick.people is None else People(tick.people, tick.people_low or 0, tick.people_high or 0)
    return Observation(tick.time, entry.people, heard, said)
