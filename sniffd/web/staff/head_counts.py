"""The routes by which the page lists, adds and removes head counts."""

from http import HTTPStatus
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from sniffd.errors import UserError
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick
from sniffd.room import Room
from sniffd.web.access import Right, check_write

MAX_HEAD_COUNTS = 500
MAX_PEOPLE = 100_000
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


Body = TypeVar("Body", bound=BaseModel)


def list_head_counts(room: Room, request: Request) -> dict[str, object]:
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
        for number, people, tick, *_ in room.head_counts
    ]
    verdict, obstacle = room.verdict, None if Right.COUNT_HEADS in request.state.rights else _NO_CREDENTIALS
    calibration = {"text": verdict.text, "needed": verdict.needed, "mean_error": verdict.mean_error}
    return {
        "entries": entries,
        "calibration": room.store.path and calibration,
        "obstacle": _why_no_history(room) or obstacle,
    }


def add_head_count(room: Room, request: Request) -> dict[str, object]:
    body = _change(room, request, _Addition, f'{{"people": N}}, with a whole N from 0 to {MAX_PEOPLE}')
    if (status := room.status()).tick is None:
        raise HTTPException(HTTPStatus.CONFLICT, f"there is no count to compare it with: {status.problem}")
    with room.changing_head_counts() as history:
        if len(history.head_counts.entries()) >= MAX_HEAD_COUNTS:
            reason = f"there are {MAX_HEAD_COUNTS} head counts, which is the most; remove some"
            raise HTTPException(HTTPStatus.CONFLICT, reason)
        tick = StoredTick.of(status.tick, room.settings.window.interval_seconds)
        history.head_counts.put(EnteredCount(0, body.people, tick))
    return list_head_counts(room, request)


def remove_head_counts(room: Room, request: Request) -> dict[str, object]:
    body = _change(room, request, _Removal, '{"ids": [N]}, with ids from head-counts.json')
    with room.changing_head_counts() as history:
        history.head_counts.remove(body.ids)
    return list_head_counts(room, request)


def _change(room: Room, request: Request, model: type[Body], example: str) -> Body:
    """The change that a request asks for, if it may and can be made."""
    check_write(request, Right.COUNT_HEADS)
    if reason := _why_no_history(room):
        raise HTTPException(HTTPStatus.CONFLICT, reason)
    try:
        return model.model_validate_json(request.state.body)
    except ValidationError:
        raise UserError(f"send {example}") from None


def _why_no_history(room: Room) -> str | None:
    return None if room.store.path else _NO_REPLAY_HISTORY if room.source == "recording" else _NO_HISTORY
