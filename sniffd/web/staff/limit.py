"""The routes of the card that chooses the signal limit. Only a request to one of them moves it."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.reasons import ADVICE, Reason
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.signal_limit import UNFIT_FOR_LIMIT
from sniffd.web.access import read_change
from sniffd.web.staff.head_counts import MAX_PEOPLE, current_tick, enter, tick_at, why_no_history
from sniffd.web.staff.layout import NO_STORE

_SETTING = "filter.min_rssi_dbm"
_COMING_BACK_SECONDS = 300  # from when a phone is first heard again, until its owner has pressed the button
_TIED_TO_CALIBRATION = (
    "The `[calibration]` in the settings holds only for this limit, and another would shift its count of "
    "people. Run `sniffd calibrate` again, or remove that section, to move the limit."
)
_TIED_TO_RESTORED = (
    "The calibration that came with a backup holds only for this limit, and another would shift its count "
    "of people. To move the limit, remove that calibration under Settings, Backup."
)
_NO_FOLDER = (
    "This sniffd has no `state.folder` to keep a limit in. Start it with a settings file that has "
    "`min_rssi_dbm = {}` under `[filter]`."
)


class _Limit(BaseModel):
    model_config = ConfigDict(strict=True)
    limit_dbm: int


class _Count(BaseModel):
    model_config = ConfigDict(strict=True)
    people: Annotated[int, Field(ge=0, le=MAX_PEOPLE)]
    just_back: bool = False  # the count is of the time before someone came in


def limit_routes(site: Site, room: Room, prefix: str) -> list[Route]:
    def as_json(answer: Callable[[Site, Room, Request], object], request: Request) -> Response:
        return JSONResponse(answer(site, room, request), headers=NO_STORE)

    return [
        Route(f"{prefix}/limit.json", partial(as_json, _describe)),
        Route(f"{prefix}/limit/set", partial(as_json, _set), methods=["POST"]),
        Route(f"{prefix}/limit/count", partial(as_json, _count), methods=["POST"]),
    ]


def _describe(site: Site, room: Room, request: Request) -> dict[str, object]:
    status, (choice, level, text) = room.status(), room.calibrator.advise_limit(room.status().now)
    limit_dbm, tick = status.settings.filter.min_rssi_dbm, status.tick
    devices = {**tick.devices_above, limit_dbm: tick.devices} if tick else {}
    nearest_first = sorted({*SIGNAL_LIMITS_DBM, limit_dbm}, reverse=True)
    obstacle = _why_fixed(site, room, choice.limit_dbm)
    if not obstacle and Right.CHANGE_SETTINGS not in request.state.rights:
        obstacle = "To move the limit, sign in with an account that may change settings."
    # One that is borrowed from other rooms, or of format 1 or 2, follows the limit.
    has_own_limit = (
        room.calibrator.calibration
        and room.calibrator.calibration.signal_limit_dbm
        and not room.calibrator.verdict.needed
    )
    return {
        "limit_dbm": limit_dbm,
        "steps": [{"limit_dbm": each, "devices": devices.get(each)} for each in nearest_first],
        "suggested_dbm": choice.limit_dbm,
        "advice": {"level": level, "text": text} if room.store.path else None,
        "obstacle": obstacle,
        "count_obstacle": why_no_history(room),
        "people_are_calibrated": bool(has_own_limit),
        "sends_to_hub": bool(status.settings.fusion.room) and not site.is_hub,
        "is_checked": choice.separates,
        "window_seconds": status.settings.window.length_seconds,
        "away_seconds": status.settings.window.length_seconds + 2 * _COMING_BACK_SECONDS,
    }


def _set(site: Site, room: Room, request: Request) -> dict[str, object]:
    body = read_change(request, Right.CHANGE_SETTINGS, _Limit, '{"limit_dbm": -70}')
    _refuse(_why_fixed(site, room, body.limit_dbm))
    site.change({_SETTING: body.limit_dbm}, room.name)
    return _describe(site, room, request)


def _count(site: Site, room: Room, request: Request) -> dict[str, object]:
    """Enters a head count, and moves the limit to where all the head counts put it."""
    body = read_change(request, Right.CHANGE_SETTINGS, _Count, '{"people": N}, with a whole N from 0')
    former_dbm = room.settings.filter.min_rssi_dbm
    _refuse(_why_fixed(site, room, former_dbm) or why_no_history(room))
    with room.calibrator.changing_head_counts() as history:
        tick, setup = current_tick(room)
        if body.just_back and Reason.PARTIAL_WINDOW not in tick.warnings:
            tick, setup = tick_at(room, history, tick.time - _COMING_BACK_SECONDS)
        if Reason.PARTIAL_WINDOW in tick.warnings:
            _refuse("sniffd had only just begun to listen; try again in a few minutes")
        _refuse(next((ADVICE[reason].cause for reason in UNFIT_FOR_LIMIT if reason in tick.warnings), None))
        outcome = enter(room, history, EnteredCount(0, body.people, tick, setup))
    if (limit_dbm := room.calibrator.advise_limit(room.status().now).choice.limit_dbm) != former_dbm:
        site.change({_SETTING: limit_dbm}, room.name)
    return _describe(site, room, request) | outcome | {"former_dbm": former_dbm}


def _why_fixed(site: Site, room: Room, wanted_dbm: int) -> str | None:
    fixed, calibration = site.fixed(room.name), room.settings.calibration
    if calibration and not calibration.signal_limit_dbm:
        is_restored = site.folder and "calibration.devices" not in fixed
        return _TIED_TO_RESTORED if is_restored else _TIED_TO_CALIBRATION
    if origin := fixed.get(_SETTING):
        return f"The limit is set by `{origin}`, which wins. Take it out there to move the limit here."
    if room.source in ("simulation", "recording") and site.folder is None:
        return f"Here the limit is only shown. To try another, set `SNIFFD_FILTER_MIN_RSSI_DBM={wanted_dbm}`."
    return None if site.folder else _NO_FOLDER.format(wanted_dbm)


def _refuse(reason: str | None) -> None:
    if reason:
        raise HTTPException(HTTPStatus.CONFLICT, reason)
