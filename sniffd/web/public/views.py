"""Draws the public rooms as a page, or as JSON."""

from collections.abc import Sequence
from typing import Literal

from starlette.responses import JSONResponse, Response

from sniffd.settings.floors import bottom_up, floor_name
from sniffd.web.pages import page
from sniffd.web.public.levels import RISING, Busyness, Level, total
from sniffd.web.public.rooms import PublicRoom

FORMAT_VERSION = 1
View = Literal["phone", "display", "embed", "json"]
_QUIETEST_SHOWN = 3


def draw(view: View, title: str, rooms: Sequence[PublicRoom], building: Sequence[PublicRoom]) -> Response:
    """`rooms` are those of the building that the address chose."""
    rooms = sorted(rooms, key=lambda room: (room.floor is None, bottom_up(room.floor or "")))
    if view == "json":
        answer = {
            "format_version": FORMAT_VERSION,
            "rooms": [_as_json(room) for room in rooms],
            "floors": [
                {"floor": floor, **_total([room for room in building if room.floor == floor])}
                for floor in dict.fromkeys(room.floor for room in rooms if room.floor)
            ],
            "building": _total(building),
        }
        return JSONResponse(answer, headers={"Access-Control-Allow-Origin": "*"})
    return page(
        "public",
        view,
        "style.css",
        ["refresh.js"],
        view=view,
        title=title,
        rooms=rooms,
        without_counts=[room.without_count() for room in rooms],
        is_all=len(rooms) == len(building),
        quietest=_quietest,
        by_floor=_by_floor,
    )


def _as_json(room: PublicRoom) -> dict[str, object]:
    return {
        **{key: getattr(room, key) for key in ("id", "name", "floor", "level", "share", "sentence")},
        "opens": room.opens and room.opens.isoformat(),
        "today": [
            {"time": start.isoformat(), "level": level, "share": share} for start, level, share in room.today
        ],
    }


def _total(rooms: Sequence[PublicRoom]) -> dict[str, object]:
    return total([(Busyness(room.level, room.share), room.capacity) for room in rooms])._asdict()


def _quietest(rooms: Sequence[PublicRoom]) -> list[PublicRoom]:
    """It goes by the blurred figures, so the order does not tell an empty room from one with two people."""
    with_space = [room for room in rooms if room.level in RISING and room.level is not Level.FULL]
    with_space.sort(key=lambda room: (RISING.index(room.level), room.share or 0))
    return with_space[: min(_QUIETEST_SHOWN, len(rooms) // 2)]


def _by_floor(rooms: Sequence[PublicRoom]) -> dict[str, list[PublicRoom]]:
    floors: dict[str, list[PublicRoom]] = {}
    elsewhere = "Other rooms" if any(room.floor for room in rooms) else "Rooms"
    for room in rooms:
        floors.setdefault(floor_name(room.floor) if room.floor else elsewhere, []).append(room)
    return floors
