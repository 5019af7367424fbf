"""Formats 1 and 2, read as if they were format 3. Each room of a hub had its own tables, like ticks_lab."""

import sqlite3
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from itertools import groupby
from typing import Any

from pydantic import TypeAdapter

from sniffd.history.calendar import DATE_LISTS, IDENTITY, RULES, Calendar, Entry, dates_of, listed_in
from sniffd.history.rows import COLUMNS
from sniffd.settings.dates import Dates, dated_hours
from sniffd.settings.room import RoomSettings

CALENDAR_RECORDS = (*IDENTITY, *RULES, *DATE_LISTS, "changes")
_TICK = ", ".join(COLUMNS)
_SELECTS = {
    1: {
        "ticks": f"SELECT {_TICK}, NULL AS filling FROM {{ticks}}",
        "head_counts": "SELECT NULL AS setup, 1 AS confirmed, NULL AS request, NULL AS removed, * "
        "FROM {head_counts}",
        "setups": "SELECT 0 AS since, '' AS setup WHERE 0",
        "records": "SELECT setting AS name, json FROM {room}",
        "packed_days": "SELECT 0 AS day, 0 AS checksum, '' AS ticks WHERE 0",
    },
    2: {
        "ticks": "SELECT * FROM {ticks}",
        "head_counts": "SELECT NULL AS removed, * FROM {head_counts} "
        "UNION ALL SELECT rowid, * FROM {removed_head_counts}",
        "setups": "SELECT * FROM {setups}",
        "records": "SELECT setting AS name, json FROM {room}",
        "packed_days": "SELECT * FROM {packed_days}",
    },
}
_TABLES = ("ticks", "packed_days", "room", "head_counts", "removed_head_counts", "setups")


def named_rooms(database: sqlite3.Connection) -> list[str]:
    query = "SELECT substr(name, 7) FROM main.sqlite_master WHERE type = 'table' AND name GLOB 'ticks_*'"
    return [name for (name,) in database.execute(query)]


def select(table: str, room: str, version: int) -> str:
    suffix = f"_{room}".replace('"', '""') if room else ""
    return _SELECTS[version][table].format_map({name: f'main."{name}{suffix}"' for name in _TABLES})


def calendar_of(records: Mapping[str, Any]) -> Calendar:
    """There was a record for each setting, and `changes` had them all from each day on."""
    changes = TypeAdapter(dict[date, dict[str, Any]]).validate_python(
        records.get("changes") or {date.min: records}
    )
    # Hours are not checked, since format 1 took some that have two meanings.
    rooms = {
        day: RoomSettings.model_validate(
            {name: values[name] for name in ("capacity", *DATE_LISTS) if name in values}
        ).model_copy(update={"opening_hours": values.get("opening_hours", ())})
        for day, values in changes.items()
    }
    entries = [
        Entry(setting=setting, value=value, since=next(days))
        for setting in RULES
        for value, days in groupby(rooms, lambda day: getattr(rooms[day], setting))  # noqa: B023
    ]
    lasting = RoomSettings.model_validate({name: records.get(name) for name in IDENTITY})
    return Calendar(lasting.name, lasting.floor, lasting.timezone, (*entries, *_dates(rooms)))


def _dates(rooms: Mapping[date, RoomSettings]) -> Iterator[Entry]:
    """Those that were deleted held only for as long as they were listed."""
    days, listed = list(rooms), [listed_in(room) for room in rooms.values()]
    yield from listed[-1]
    for entry in dict.fromkeys(entry for entries in listed for entry in entries if entry not in listed[-1]):
        whole = dates_of(entry)
        for is_listed, run in groupby(range(len(days)), [entry in each for each in listed].__getitem__):
            versions = list(run)
            if is_listed and whole.meet(
                first := days[versions[0]], last := days[versions[-1] + 1] - timedelta(1)
            ):
                text = str(Dates(max(first, whole.first), min(last, whole.last)))
                if entry.setting == "special_hours":
                    text += f": {dated_hours((str(entry.value),))[0][1]}"
                yield Entry(setting=entry.setting, value=text, listed=False)
