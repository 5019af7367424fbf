"""The settings of each of a hub's rooms."""

from collections.abc import Mapping

from sniffd.core.errors import SettingsError, UserError
from sniffd.settings import Settings
from sniffd.settings.dates import check_overlaps, dated_hours
from sniffd.settings.room import RoomSettings

# A room has these of its own, whatever the hub's settings say.
OWN_TO_A_ROOM = frozenset({"room.name", "room.closed", "room.special_hours", "public.leave_out"})


def room_settings(hub: Settings, own: Settings, source: str = "a room") -> Settings:
    """The hub's settings, with what the room's `own` set about counting and the room."""
    return hub.changed(
        window=own.window.model_dump(include={"length_seconds"}, exclude_unset=True),
        filter=own.filter.model_dump(exclude_unset=True),
        model=own.model.model_dump(exclude_unset=True),
        room=own.room.model_dump(exclude_unset=True)
        # The building's holidays also hold for a room that has some of its own.
        | {"closed": tuple(dict.fromkeys(hub.room.closed + own.room.closed))}
        | {"special_hours": _special_hours(own.room, hub.room, source)},
        public={"leave_out": hub.public.leave_out + own.public.leave_out},
    ).model_copy(update={"calibration": own.calibration or hub.calibration})


def room_title(name: str, settings: Settings) -> str:
    return settings.room.name or name or "Room occupancy"


def check_left_out(by_room: Mapping[str, Settings]) -> None:
    """A name in public.leave_out that fits no room is refused, since a slip would publish the room meant."""
    known = {each.casefold() for name, own in by_room.items() for each in (name, room_title(name, own))}
    for name in (name for own in by_room.values() for name in own.public.leave_out):
        if name.casefold() not in known:
            choices = ", ".join(name or room_title(name, own) for name, own in by_room.items())
            raise UserError(f"public.leave_out: there is no room {name}; choose among {choices}")


def _special_hours(own: RoomSettings, building: RoomSettings, source: str) -> tuple[str, ...]:
    """The room's, and the building's for other dates."""
    taken = {dates for dates, _ in dated_hours(own.special_hours)}
    shared = tuple(entry for entry in building.special_hours if dated_hours((entry,))[0][0] not in taken)
    try:
        check_overlaps(dated_hours(own.special_hours + shared))
    except ValueError as error:
        clash = f"the hours of {source} clash with the building's: {error}"
        raise SettingsError.of({"room.special_hours": clash}) from None
    return own.special_hours + shared
