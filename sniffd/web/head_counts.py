"""The routes by which the page lists, adds and removes head counts."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sniffd.errors import UserError
from sniffd.history.file import HistoryError
from sniffd.history.head_counts import MAX_PEOPLE, HeadCountLog
from sniffd.history.rows import StoredTick
from sniffd.web.messages import Request, Response, json_response, refusal
from sniffd.web.room import Room

_NO_HISTORY = (
    'Head counts need a history. In the settings, write `file = "/var/lib/sniffd/history.db"` under '
    "`[history]`, which you may have to add, and restart sniffd."
)
_NO_REPLAY_HISTORY = "Head counts need a history. Start the replay with `--history history.db`."
_NO_CREDENTIALS = (
    "To enter head counts from another machine, set `username` and `password_file` under `[http]` in the "
    "settings, and restart sniffd."
)


class _Addition(BaseModel):
    model_config = ConfigDict(strict=True)
    people: int = Field(ge=0, le=MAX_PEOPLE)


class _Removal(BaseModel):
    model_config = ConfigDict(strict=True)
    ids: list[Annotated[int, Field(ge=0, lt=1 << 63)]]


def list_head_counts(room: Room, request: Request) -> Response:
    log = room.head_counts
    entries = [
        {
            "id": number,
            "time": tick.time,
            "local_time": f"{room.settings.room.local(tick.time):%a %-d %b, %H:%M}",
            "people": people,
            "devices": tick.devices,
            "warnings": tick.warnings,
            "data_frames": tick.joined_devices is not None,
        }
        for number, people, tick in (log.entries if log else ())
    ]
    obstacle = _why_no_history(room) if log is None else None if request.may_write else _NO_CREDENTIALS
    return json_response(
        {"entries": entries, "calibration": log and log.verdict._asdict(), "obstacle": obstacle}
    )


def add_head_count(room: Room, request: Request) -> Response:
    try:
        people = _Addition.model_validate_json(request.body).people
    except ValidationError:
        return refusal(HTTPStatus.BAD_REQUEST, f'send {{"people": N}}, with a whole N from 0 to {MAX_PEOPLE}')
    status = room.read_status()
    if status.tick is None:
        return refusal(HTTPStatus.CONFLICT, f"there is no count to compare it with: {status.problem}")
    tick = StoredTick.of(status.tick, room.settings.window.interval_seconds)
    return _changed(room, request, lambda log: log.add(people, tick))


def remove_head_counts(room: Room, request: Request) -> Response:
    try:
        ids = _Removal.model_validate_json(request.body).ids
    except ValidationError:
        return refusal(HTTPStatus.BAD_REQUEST, 'send {"ids": [N]}, with ids from head-counts.json')
    return _changed(room, request, lambda log: log.remove(ids))


def _why_no_history(room: Room) -> str:
    return _NO_REPLAY_HISTORY if room.source == "recording" else _NO_HISTORY


def _changed(room: Room, request: Request, change: Callable[[HeadCountLog], None]) -> Response:
    if room.head_counts is None:
        return refusal(HTTPStatus.CONFLICT, _why_no_history(room))
    if room.recorder and room.recorder.problem:  # nothing is written to a file that is damaged
        return refusal(HTTPStatus.SERVICE_UNAVAILABLE, room.recorder.problem)
    try:
        change(room.head_counts)
    except UserError as error:
        return refusal(
            HTTPStatus.SERVICE_UNAVAILABLE if isinstance(error, HistoryError) else HTTPStatus.CONFLICT, error
        )
    return list_head_counts(room, request)
