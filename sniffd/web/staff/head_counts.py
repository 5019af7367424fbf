"""The routes by which the page lists, adds, edits, removes and restores head counts."""

from http import HTTPStatus
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request

from sniffd.calibration.setup import Setup
from sniffd.calibration.typed_times import parse_time, unix_time
from sniffd.core.errors import UserError
from sniffd.core.reasons import causes
from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick
from sniffd.web.access import Body, read_change

MAX_HEAD_COUNTS = 500
MAX_PEOPLE = 100_000
_REPEAT_SECONDS = 60  # within them, the same number is a repeat, and a far other one a correction
_CORRECTION_SECONDS = 300  # within them, any number corrects an entry that was queried
_CORRECTION_FACTOR = 5
_NO_HISTORY = (
    'Head counts need a history. In the settings, write `file = "/var/lib/sniffd/history.db"` under '
    "`[history]`, which you may have to add, and restart sniffd."
)
_NO_REPLAY_HISTORY = "Head counts need a history. Start the replay with `--history history.db`."
_NOT_SIGNED_IN = "To enter head counts, sign in with an account that may."
_NO_CREDENTIALS = (
    "To enter head counts from another machine, set `username` and `password_file` under `[http]` in the "
    "settings, and restart sniffd."
)


_Id = Annotated[int, Field(ge=0, lt=1 << 63)]
_People = Annotated[int, Field(ge=0, le=MAX_PEOPLE)]
_Text = Annotated[str, Field(max_length=64)]


class _Addition(BaseModel):
    model_config = ConfigDict(strict=True)
    people: _People
    time: _Text | None = None
    request: _Text | None = None


class _Edit(BaseModel):
    model_config = ConfigDict(strict=True)
    id: _Id
    people: _People
    time: _Text | None = None
    confirmed: bool = False


class _Selection(BaseModel):
    model_config = ConfigDict(strict=True)
    ids: list[_Id]


_WHOLE = f"with a whole N from 0 to {MAX_PEOPLE}"
_IDS = '{"ids": [N]}, with ids from head-counts.json'


def list_head_counts(room: Room, request: Request) -> dict[str, object]:
    verdict, set_aside, _ = room.calibrator.assessment
    entries = [
        {
            "id": number,
            "time": tick.time,
            "local_time": f"{room.settings.room.local(tick.time):%a %-d %b, %H:%M}",
            "people": people,
            "devices": tick.devices,
            "warnings": tick.warnings,
            "doubt": causes(tick.warnings),
            "data_frames": tick.joined_devices is not None,
            "odd": (tick.time, people) in verdict.odd,
            "confirmed": confirmed,
            "left_out": number in set_aside or (tick.time, people) in verdict.left_out,
            "set_aside": set_aside.get(number),
            "request": request_name,
        }
        for number, people, tick, _, confirmed, request_name in room.calibrator.head_counts
    ]
    obstacle = _why_not_allowed(request)
    text = " ".join([*room.status().calibration_warnings, verdict.text])
    calibration = {"text": text, "needed": verdict.needed, "mean_error": verdict.mean_error}
    return {
        "entries": entries,
        "calibration": room.store.path and calibration,
        "obstacle": why_no_history(room) or obstacle,
    }


def add_head_count(room: Room, request: Request) -> dict[str, object]:
    body = _change(room, request, _Addition, f'{{"people": N}}, {_WHOLE}')
    with room.calibrator.changing_head_counts() as history:
        entries = history.head_counts.entries()
        if known := next(
            (entry for entry in entries if body.request and entry.request == body.request), None
        ):
            outcome: dict[str, object] = {"saved": known.id, "replaced": None}
        else:
            tick, setup = _past_tick(room, history, body.time) if body.time else current_tick(room)
            outcome = enter(room, history, EnteredCount(0, body.people, tick, setup, request=body.request))
    return list_head_counts(room, request) | outcome


def enter(room: Room, history: History, new: EnteredCount) -> dict[str, object]:
    """A repeat adds nothing, and a correction takes the place of the entry before."""
    entries = history.head_counts.entries()
    last = max(entries, key=lambda entry: entry.id, default=None)
    if last and _is_repeat(new, last):
        return {"saved": last.id, "replaced": None}
    replaced = last if last and _is_correction(new, last, room) else None
    _check_space(len(entries) + (not replaced))
    saved = history.head_counts.put(new)
    history.head_counts.remove([replaced.id] if replaced else [])
    return {"saved": saved, "replaced": replaced and {"id": replaced.id, "people": replaced.people}}


def edit_head_count(room: Room, request: Request) -> dict[str, object]:
    body = _change(room, request, _Edit, f'{{"id": ID, "people": N}}, {_WHOLE}')
    with room.calibrator.changing_head_counts() as history:
        entry = next((entry for entry in history.head_counts.entries() if entry.id == body.id), None)
        if entry is None:
            raise HTTPException(HTTPStatus.CONFLICT, "that head count has been removed")
        tick, setup = _past_tick(room, history, body.time) if body.time else (entry.tick, entry.setup)
        history.head_counts.put(
            entry._replace(people=body.people, tick=tick, setup=setup, confirmed=body.confirmed)
        )
    return list_head_counts(room, request) | {"saved": body.id}


def remove_head_counts(room: Room, request: Request) -> dict[str, object]:
    body = _change(room, request, _Selection, _IDS)
    with room.calibrator.changing_head_counts() as history:
        history.head_counts.remove(body.ids)
    return list_head_counts(room, request)


def restore_head_counts(room: Room, request: Request) -> dict[str, object]:
    body = _change(room, request, _Selection, _IDS)
    with room.calibrator.changing_head_counts() as history:
        _check_space(len({*body.ids, *(entry.id for entry in history.head_counts.entries())}))
        history.head_counts.restore(body.ids)
    return list_head_counts(room, request)


def current_tick(room: Room) -> tuple[StoredTick, Setup]:
    if (status := room.status()).tick is None:
        raise HTTPException(HTTPStatus.CONFLICT, f"there is no count to compare it with: {status.problem}")
    return StoredTick.of(status.tick, room.settings.window.interval_seconds), room.calibrator.setup


def _past_tick(room: Room, history: History, typed: str) -> tuple[StoredTick, Setup]:
    moment = parse_time(typed, True)
    if moment is None or moment != parse_time(typed, False):
        raise UserError("write the time like 2025-03-13 09:30")
    if (time := unix_time(moment, room.settings.room.zone)) is None:
        raise UserError("the clocks changed at that time, so it is not clear which is meant")
    return tick_at(room, history, time)


def tick_at(room: Room, history: History, time: float) -> tuple[StoredTick, Setup]:
    if tick := history.tick_at(time):
        return tick, history.head_counts.setup_at(tick.time)
    with room.store.reading(memory_only=True) as unsaved:
        if tick := unsaved.tick_at(time):
            return tick, room.store.setup_at(history, tick.time)
    raise HTTPException(HTTPStatus.CONFLICT, "sniffd has no count at that time to compare it with")


def _is_repeat(new: EnteredCount, last: EnteredCount) -> bool:
    is_near = abs(new.tick.time - last.tick.time) < _REPEAT_SECONDS
    return is_near and (new.people, new.setup) == (last.people, last.setup)


def _is_correction(new: EnteredCount, last: EnteredCount, room: Room) -> bool:
    seconds = abs(new.tick.time - last.tick.time)
    if last.confirmed:
        return False
    if (last.tick.time, last.people) in room.calibrator.verdict.odd:
        return seconds <= _CORRECTION_SECONDS
    fewer, more = sorted([new.people, last.people])
    return seconds < _REPEAT_SECONDS and more > _CORRECTION_FACTOR * (fewer + 1)


def _check_space(entries: int) -> None:
    if entries > MAX_HEAD_COUNTS:
        raise HTTPException(HTTPStatus.CONFLICT, f"{MAX_HEAD_COUNTS} head counts are the most; remove some")


def _change(room: Room, request: Request, model: type[Body], example: str) -> Body:
    """The change that a request asks for, if it may and can be made."""
    body = read_change(request, Right.COUNT_HEADS, model, example)
    if reason := why_no_history(room):
        raise HTTPException(HTTPStatus.CONFLICT, reason)
    return body


def _why_not_allowed(request: Request) -> str | None:
    if Right.COUNT_HEADS in request.state.rights:
        return None
    access = request.state.access
    return _NOT_SIGNED_IN if access.state_folder or access.settings_login else _NO_CREDENTIALS


def why_no_history(room: Room) -> str | None:
    return None if room.store.path else _NO_REPLAY_HISTORY if room.source == "recording" else _NO_HISTORY
