"""The routes by which the page takes head counts, and says what came of them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request

from sniffd.calibration.setup import Setup
from sniffd.calibration.typed_times import parse_time, unix_time
from sniffd.core.errors import UserError
from sniffd.core.reasons import causes
from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.daemon.room.calibrator import Standing
from sniffd.daemon.site import Site
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick
from sniffd.outputs.status import BackgroundChange
from sniffd.web.access import Body, check_write, read_change
from sniffd.web.staff.limit import Limit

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
    corrects: _Id | None = None  # the entry that the page saved just before
    may_move_limit: bool = False


class _Edit(BaseModel):
    model_config = ConfigDict(strict=True)
    id: _Id
    people: _People
    time: _Text | None = None
    confirmed: bool = False


class _Selection(BaseModel):
    model_config = ConfigDict(strict=True)
    ids: list[_Id]


class _Undoing(BaseModel):
    model_config = ConfigDict(strict=True)
    id: _Id


class _Saving(NamedTuple):
    """All that one press of Save changed."""

    saved: int
    replaced: EnteredCount | None = None
    taught: BackgroundChange | None = None
    moved_dbm: tuple[int, int] | None = None  # the signal limit, before and after


_WHOLE = f"with a whole N from 0 to {MAX_PEOPLE}"
_IDS = '{"ids": [N]}, with ids from head-counts.json'


_FROM_SETTINGS = (
    "The calibration in the settings is in use, and head counts only check it. To fit one to them instead, "
    "remove the section `[calibration]` and restart sniffd. If it came with a backup, remove it under "
    "Settings, Backup."
)


class Teaching:
    """One room's routes. A head count teaches it people, its signal limit and, if it is 0, its equipment."""

    def __init__(self, site: Site, room: Room) -> None:
        self._room, self._limit = room, Limit(site, room)
        self._one_at_a_time = threading.Lock()
        self._last = _Saving(0)

    def routes(self) -> dict[str, tuple[str, Callable[[Request], object]]]:
        return {
            "/head-counts.json": ("GET", self._describe),
            "/head-counts/add": ("POST", self._add),
            "/head-counts/undo": ("POST", self._undo),
            "/head-counts/edit": ("POST", self._edit),
            "/head-counts/remove": ("POST", self._remove),
            "/head-counts/restore": ("POST", self._restore),
            "/limit.json": ("GET", self._limit.describe),
            "/limit/set": ("POST", self._limit.set),
            "/background/learn": ("POST", lambda request: _teach(request, self._room.equipment.learn)),
            "/background/undo": ("POST", lambda request: _teach(request, self._room.equipment.undo)),
        }

    def _describe(self, request: Request) -> dict[str, object]:
        room, status, standing = self._room, self._room.status(), self._room.calibrator.standing
        assessment, record = standing.assessment, status.head_count_record
        wanted = assessment.request(status.tick, status.now)
        sentences = [*status.calibration_warnings]
        if assessment.calibration:
            sentences.append(_FROM_SETTINGS if room.calibrator.from_settings.calibration else "Calibrated.")
            sentences.append(record.text if record else "The next head count will show how far off it is.")
        if self._limit.best_dbm != self._limit.in_use_dbm:
            sentences.append(self._limit.advice().text)
        calibration = {
            "text": " ".join(sentences),
            "request": wanted and wanted.text,
            "needed": assessment.needed,
            "mean_error": record and record.mean_error,
        }
        return {
            "entries": [_described(entry, room, standing) for entry in standing.entries],
            "calibration": room.store.path and calibration,
            "obstacle": _why_no_history(room) or _why_not_allowed(request),
            "problem": status.problem,
            "history_problem": status.history and status.history.problem,
        }

    def _changed(self, request: Request) -> dict[str, object]:
        self._room.counter.count_again()
        return self._describe(request)

    def _add(self, request: Request) -> dict[str, object]:
        room, limit = self._room, self._limit
        body = _change(room, request, _Addition, f'{{"people": N}}, {_WHOLE}')
        with self._one_at_a_time:
            # Once the limit was moved away from where the head counts put it, it stays there.
            follows = (
                body.may_move_limit and limit.best_dbm == limit.in_use_dbm and not limit.obstacle(request)
            )
            with room.calibrator.changing_head_counts() as history:
                saving, is_new = _enter(room, history, body)
            if is_new:
                self._last = self._learn_from(saving, not (body.people or body.time), follows)
            saving = self._last if saving.saved == self._last.saved else saving  # a repeat tells of the first
        effects = [saving.taught.text] if saving.taught and saving.taught.devices else []
        if moved := saving.moved_dbm:
            effects.append(
                f"The signal limit has moved {'nearer' if moved[1] > moved[0] else 'farther out'}."
            )
        replaced = saving.replaced and {"id": saving.replaced.id, "people": saving.replaced.people}
        return self._changed(request) | {"saved": saving.saved, "replaced": replaced, "effects": effects}

    def _learn_from(self, saving: _Saving, is_empty_now: bool, moves_limit: bool) -> _Saving:
        if saving.replaced:
            self._take_back_effects(saving.replaced.id)
        if moves_limit and (moved := (self._limit.in_use_dbm, self._limit.best_dbm))[0] != moved[1]:
            self._limit.move(moved[1])
            saving = saving._replace(moved_dbm=moved)
        if is_empty_now:
            with suppress(UserError):  # where learning is off, the head count still stands
                saving = saving._replace(taught=self._room.equipment.learn())
        return saving

    def _take_back_effects(self, entry_id: int) -> None:
        """Only the last head count's are known."""
        if self._last.saved != entry_id:
            return
        last, self._last = self._last, _Saving(0)
        if last.taught:
            self._room.equipment.undo(only_last=True)
        if last.moved_dbm and self._limit.in_use_dbm == last.moved_dbm[1]:
            self._limit.move(last.moved_dbm[0])

    def _undo(self, request: Request) -> dict[str, object]:
        body = _change(self._room, request, _Undoing, '{"id": ID}')
        with self._one_at_a_time:
            replaced = self._last.replaced if self._last.saved == body.id else None
            with self._room.calibrator.changing_head_counts() as history:
                history.head_counts.remove([body.id])
                history.head_counts.restore([replaced.id] if replaced else [])
            self._take_back_effects(body.id)
        return self._changed(request)

    def _edit(self, request: Request) -> dict[str, object]:
        room = self._room
        body = _change(room, request, _Edit, f'{{"id": ID, "people": N}}, {_WHOLE}')
        with self._one_at_a_time:
            with room.calibrator.changing_head_counts() as history:
                entry = next((entry for entry in history.head_counts.entries() if entry.id == body.id), None)
                if entry is None:
                    raise HTTPException(HTTPStatus.CONFLICT, "that head count has been removed")
                tick, setup = _past_tick(room, history, body.time) if body.time else (entry.tick, entry.setup)
                history.head_counts.put(
                    entry._replace(people=body.people, tick=tick, setup=setup, confirmed=body.confirmed)
                )
            if body.people and not entry.people:  # what was taken for equipment was people after all
                self._take_back_effects(body.id)
        return self._changed(request) | {"saved": body.id}

    def _remove(self, request: Request) -> dict[str, object]:
        body = _change(self._room, request, _Selection, _IDS)
        with self._room.calibrator.changing_head_counts() as history:
            history.head_counts.remove(body.ids)
        return self._changed(request)

    def _restore(self, request: Request) -> dict[str, object]:
        body = _change(self._room, request, _Selection, _IDS)
        with self._room.calibrator.changing_head_counts() as history:
            _check_space(len({*body.ids, *(entry.id for entry in history.head_counts.entries())}))
            history.head_counts.restore(body.ids)
        return self._changed(request)


def _described(entry: EnteredCount, room: Room, standing: Standing) -> dict[str, object]:
    tick = entry.tick
    return {
        "id": entry.id,
        "time": tick.time,
        "local_time": f"{room.settings.room.local(tick.time):%a %-d %b, %H:%M}",
        "people": entry.people,
        "devices": tick.devices,
        "warnings": tick.warnings,
        "doubt": causes(tick.warnings),
        "data_frames": tick.joined_devices is not None,
        "odd": entry.id in standing.odd,
        "confirmed": entry.confirmed,
        "left_out": entry.id in standing.set_aside,
        "set_aside": standing.set_aside.get(entry.id),
        "request": entry.request,
    }


def _teach(request: Request, change: Callable[[], BackgroundChange]) -> dict[str, object]:
    check_write(request, Right.COUNT_HEADS)
    return change()._asdict()


def _enter(room: Room, history: History, body: _Addition) -> tuple[_Saving, bool]:
    """Also says whether it is new. A correction takes the place of the entry before."""
    entries = history.head_counts.entries()
    if known := next((entry for entry in entries if body.request and entry.request == body.request), None):
        return _Saving(known.id), False
    tick, setup = _past_tick(room, history, body.time) if body.time else _current_tick(room)
    new = EnteredCount(0, body.people, tick, setup, request=body.request)
    last = max(entries, key=lambda entry: entry.id, default=None)
    if last and _is_repeat(new, last):
        return _Saving(last.id), False
    replaced = last if last and (last.id == body.corrects or _is_correction(new, last, room)) else None
    _check_space(len(entries) + (not replaced))
    saved = history.head_counts.put(new)
    history.head_counts.remove([replaced.id] if replaced else [])
    return _Saving(saved, replaced), True


def _current_tick(room: Room) -> tuple[StoredTick, Setup]:
    if (status := room.status()).tick is None:
        raise HTTPException(HTTPStatus.CONFLICT, f"there is no count to compare it with: {status.problem}")
    return StoredTick.of(status.tick, room.settings.window.interval_seconds), room.calibrator.setup


def _past_tick(room: Room, history: History, typed: str) -> tuple[StoredTick, Setup]:
    moment = parse_time(typed, True)
    if moment is None or moment != parse_time(typed, False):
        raise UserError("write the time like 2025-03-13 09:30")
    if (time := unix_time(moment, room.settings.room.zone)) is None:
        raise UserError("the clocks changed at that time, so it is not clear which is meant")
    if tick := history.tick_at(time):
        return tick, history.head_counts.setup_at(tick.time)
    with room.store.reading(memory_only=True) as unsaved:
        if tick := unsaved.tick_at(time):
            return tick, room.store.setup_at(history, tick.time)
    raise HTTPException(HTTPStatus.CONFLICT, "sniffd has no count at that time to compare it with")


def _is_repeat(new: EnteredCount, last: EnteredCount) -> bool:
    return abs(new.tick.time - last.tick.time) < _REPEAT_SECONDS and new.people == last.people


def _is_correction(new: EnteredCount, last: EnteredCount, room: Room) -> bool:
    seconds = abs(new.tick.time - last.tick.time)
    if last.confirmed:
        return False
    if last.id in room.calibrator.standing.odd:
        return seconds <= _CORRECTION_SECONDS
    fewer, more = sorted([new.people, last.people])
    return seconds < _REPEAT_SECONDS and more > _CORRECTION_FACTOR * (fewer + 1)


def _check_space(entries: int) -> None:
    if entries > MAX_HEAD_COUNTS:
        raise HTTPException(HTTPStatus.CONFLICT, f"{MAX_HEAD_COUNTS} head counts are the most; remove some")


def _change(room: Room, request: Request, model: type[Body], example: str) -> Body:
    """The change that a request asks for, if it may and can be made."""
    body = read_change(request, Right.COUNT_HEADS, model, example)
    if reason := _why_no_history(room):
        raise HTTPException(HTTPStatus.CONFLICT, reason)
    return body


def _why_not_allowed(request: Request) -> str | None:
    if Right.COUNT_HEADS in request.state.rights:
        return None
    access = request.state.access
    return _NOT_SIGNED_IN if access.state_folder or access.settings_login else _NO_CREDENTIALS


def _why_no_history(room: Room) -> str | None:
    return None if room.store.path else _NO_REPLAY_HISTORY if room.source == "recording" else _NO_HISTORY
