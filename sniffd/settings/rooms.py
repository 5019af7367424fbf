"""The settings of each of a fuser's rooms."""

from collections.abc import Collection, Mapping
from pathlib import Path

from sniffd.core.errors import SettingsError, UserError
from sniffd.settings import Settings
from sniffd.settings.dates import check_overlaps, dated_hours
from sniffd.settings.loading import read_given
from sniffd.settings.page import Values
from sniffd.settings.room import RoomSettings

# A room has these of its own, whatever the fuser's settings say.
OWN_TO_A_ROOM = frozenset({"room.name", "room.closed", "room.special_hours", "public.leave_out"})


def settings_by_room(
    fusers: Settings, on_page: Mapping[str, Values] = {}, fixed: Collection[str] = ()
) -> dict[str, Settings]:
    """`on_page` has the page's rooms. Of their values, those lose that are `fixed` for the whole fuser."""
    listed = fusers.fusion.room_files()
    files = listed | {name: None for name in on_page if name not in listed}
    rooms = (*(fusers.fusion.rooms or listed), *(name for name in files if name not in listed))
    fusers = fusers.changed(fusion={"rooms": rooms})  # it marks a fuser
    if len(files) > 1:  # the rooms share the fuser's settings, but cannot share a name
        fusers = fusers.changed(room={"name": None})
    lost = {*fixed} - OWN_TO_A_ROOM
    return {
        name: room_settings(
            fusers, path, {key: value for key, value in on_page.get(name, {}).items() if key not in lost}
        )
        for name, path in files.items()
    }


def room_settings(fusers: Settings, path: Path | None, on_page: Values | None = None) -> Settings:
    """The fuser's settings, with what the room's own file and page say about counting and the room."""
    if path is None and not on_page:
        return fusers
    own = read_given(path, variables=path is not None).settings(on_page or {})
    return fusers.changed(
        window=own.window.model_dump(include={"length_seconds"}, exclude_unset=True),
        filter=own.filter.model_dump(exclude_unset=True),
        model=own.model.model_dump(exclude_unset=True),
        room=own.room.model_dump(exclude_unset=True)
        # The building's holidays also hold for a room that has some of its own.
        | {"closed": tuple(dict.fromkeys(fusers.room.closed + own.room.closed))}
        | {"special_hours": _special_hours(own.room, fusers.room, str(path or own.room.name or "a room"))},
        public={"leave_out": fusers.public.leave_out + own.public.leave_out},
    ).model_copy(update={"calibration": own.calibration or fusers.calibration})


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
