"""What a hub's page of all its rooms shows. It is served as `overview.json`."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from sniffd.daemon.room import Room
from sniffd.outputs.status import Status
from sniffd.outputs.totals import Total, floor_totals
from sniffd.settings.floors import floor_name
from sniffd.web.staff.status_json import status_report

_MAX_NAMED = 3


def sections(rooms: Sequence[Status]) -> list[tuple[str, Total]]:
    """Each floor under its heading, and then the rooms that have none."""
    floors = [(floor_name(floor), total) for floor, total in floor_totals(rooms).items()]
    others = [room for room in rooms if not room.settings.room.floor]
    return floors + ([("Other rooms" if floors else "Rooms", Total(others))] if others else [])


def round_sections(rooms: Sequence[Room]) -> list[tuple[str, Total]]:
    """The rooms that ask for a head count come first: the most urgent at their head, and then by floor."""
    statuses, urgency = [room.status() for room in rooms], {}
    for room, status in zip(rooms, statuses, strict=True):
        if request := status.tick and room.calibrator.standing.assessment.request(status.tick, status.now):
            urgency[room.name] = request.urgency
    by_floor = (status for _, total in sections(statuses) for status in total.rooms)
    first = sorted((each for each in by_floor if each.name in urgency), key=lambda each: -urgency[each.name])
    others = [status for status in statuses if status.name not in urgency]
    return ([("Count these first", Total(first))] if first else []) + sections(others)


def layout(rooms: Sequence[Status]) -> str:
    """Changes whenever a room is added, removed, renamed or moved, and so the page must be loaded again."""
    described = [(room.name, room.title, room.settings.room.floor) for room in rooms]
    return sha256(repr(described).encode()).hexdigest()[:16]


def overview_data(rooms: Sequence[Status], mqtt_warnings: Mapping[str, str]) -> dict[str, object]:
    return {
        "building": _figures(Total(rooms)),
        "sections": [_figures(total) for _, total in sections(rooms)],
        "layout": layout(rooms),
        "rooms": {room.name: status_report(room, mqtt_warnings.get(room.name)) for room in rooms},
    }


def _figures(total: Total) -> dict[str, object]:
    cautions = []
    if total.count is None:
        cautions.append("No room has a count.")
    elif total.missing:
        cautions.append(f"Incomplete: no count from {_named(total.missing)}.")
    if total.uncalibrated and total.unit == "people":
        cautions.append(f"Devices stand in for people in {_named(total.uncalibrated)}.")
    return {
        "count": total.count,
        "unit": total.unit,
        "capacity": total.capacity,
        "complete": not total.missing,
        "caution": " ".join(cautions),
    }


def _named(rooms: Sequence[Status]) -> str:
    return ", ".join(room.title for room in rooms) if len(rooms) <= _MAX_NAMED else f"{len(rooms)} rooms"
