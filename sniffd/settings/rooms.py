"""The settings of each of a fuser's rooms."""

from pathlib import Path

from sniffd.errors import UserError
from sniffd.settings import Settings
from sniffd.settings.dates import check_overlaps, dated_hours
from sniffd.settings.loading import load_settings
from sniffd.settings.room import RoomSettings


def settings_by_room(fusers: Settings) -> dict[str, Settings]:
    files = fusers.fusion.room_files()
    fusers = fusers.changed(fusion={"rooms": fusers.fusion.rooms or tuple(files)})  # it marks a fuser
    if len(files) > 1:  # the rooms share the fuser's settings, but cannot share a name
        fusers = fusers.changed(room={"name": None})
    return {name: room_settings(fusers, path) for name, path in files.items()}


def room_settings(fusers: Settings, path: Path | None) -> Settings:
    """The fuser's settings, with what the room's own file says about counting and the room."""
    if path is None:
        return fusers
    own = load_settings(path)
    return fusers.changed(
        window=own.window.model_dump(include={"length_seconds"}, exclude_unset=True),
        filter=own.filter.model_dump(exclude_unset=True),
        model=own.model.model_dump(exclude_unset=True),
        room=own.room.model_dump(exclude_unset=True)
        # The building's holidays also hold for a room that has some of its own.
        | {"closed": tuple(dict.fromkeys(fusers.room.closed + own.room.closed))}
        | {"special_hours": _special_hours(own.room, fusers.room, path)},
        public={"leave_out": fusers.public.leave_out + own.public.leave_out},
    ).model_copy(update={"calibration": own.calibration or fusers.calibration})


def _special_hours(own: RoomSettings, building: RoomSettings, path: Path) -> tuple[str, ...]:
    """The room's, and the building's for other dates."""
    taken = {dates for dates, _ in dated_hours(own.special_hours)}
    shared = tuple(entry for entry in building.special_hours if dated_hours((entry,))[0][0] not in taken)
    try:
        check_overlaps(dated_hours(own.special_hours + shared))
    except ValueError as error:
        raise UserError(f"{path}: room.special_hours, together with the fuser's: {error}") from None
    return own.special_hours + shared
