"""The routes that show the signal limit, and move it by hand."""

from pydantic import BaseModel, ConfigDict
from starlette.requests import Request

from sniffd.core.errors import ConflictError
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.daemon.teaching import LIMIT_SETTING, Teaching
from sniffd.web.access import read_change
from sniffd.web.staff.health import Finding

_TIED_TO_CALIBRATION = (
    "The `[calibration]` in the settings holds only for this limit, and another would shift its count of "
    "people. Run `sniffd calibrate` again, or remove that section, to move the limit."
)
_TIED_TO_RESTORED = (
    "The calibration that came with a backup holds only for this limit, and another would shift its count "
    "of people. To move the limit, remove that calibration under Settings, Backup."
)
_ONLY_SHOWN = "Here the limit is only shown. To try another, set `SNIFFD_FILTER_MIN_RSSI_DBM={}`."
_NO_FOLDER = (
    "This sniffd has no `state.folder` to keep a limit in. Start it with a settings file that has "
    "`min_rssi_dbm = {}` under `[filter]`."
)


class _Choice(BaseModel):
    model_config = ConfigDict(strict=True)
    limit_dbm: int


class Limit:
    """One room's."""

    def __init__(self, site: Site, room: Room, teaching: Teaching) -> None:
        self._site, self._room, self._teaching = site, room, teaching

    def obstacle(self, request: Request) -> str | None:
        """Why this request cannot move it."""
        if fixed := self._why_fixed():
            return fixed
        if Right.CHANGE_SETTINGS not in request.state.rights:
            return "To move the limit, sign in with an account that may change settings."
        return None

    def advice(self) -> Finding:
        if not self._room.calibrator.standing.assessment.places_the_limit:
            return Finding("warning", "Not checked yet. That takes a head count with people, and one of 0.")
        best_dbm, limit_dbm = self._teaching.best_limit_dbm, self._teaching.limit_dbm
        if best_dbm == limit_dbm:
            return Finding("good", "This limit suits the head counts.")
        way = "nearer" if best_dbm > limit_dbm else "farther"
        return Finding("warning", f"The head counts suggest a {way} signal limit.")

    def describe(self, request: Request) -> dict[str, object]:
        status, calibration = self._room.status(), self._room.calibrator.calibration
        limit_dbm, tick = self._teaching.limit_dbm, status.tick
        devices = {**tick.devices_above, limit_dbm: tick.devices} if tick else {}
        nearest_first = sorted({*SIGNAL_LIMITS_DBM, limit_dbm}, reverse=True)
        return {
            "limit_dbm": limit_dbm,
            "steps": [{"limit_dbm": each, "devices": devices.get(each)} for each in nearest_first],
            "suggested_dbm": self._teaching.best_limit_dbm,
            "advice": self.advice()._asdict() if status.history else None,
            "obstacle": self.obstacle(request),
            "people_are_calibrated": bool(calibration and calibration.signal_limit_dbm),
            "sends_to_hub": bool(status.settings.fusion.room) and not self._site.is_hub,
        }

    def set(self, request: Request) -> dict[str, object]:
        body = read_change(request, Right.CHANGE_SETTINGS, _Choice, '{"limit_dbm": -70}')
        if reason := self._why_fixed():
            raise ConflictError(reason)
        self._teaching.move_limit(body.limit_dbm)
        return self.describe(request)

    def _why_fixed(self) -> str | None:
        site, room = self._site, self._room
        fixed, calibration = site.fixed(room.name), room.settings.calibration
        if calibration and not calibration.signal_limit_dbm:
            is_restored = site.folder and "calibration.devices" not in fixed
            return _TIED_TO_RESTORED if is_restored else _TIED_TO_CALIBRATION
        if origin := fixed.get(LIMIT_SETTING):
            return f"The limit is set by `{origin}`, which wins. Take it out there to move the limit here."
        if room.source in ("simulation", "recording") and site.folder is None:
            return _ONLY_SHOWN.format(self._teaching.best_limit_dbm)
        return None if site.folder else _NO_FOLDER.format(self._teaching.best_limit_dbm)
