"""The routes by which the page takes head counts, and says what came of them."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request

from sniffd.core.errors import ConflictError
from sniffd.core.reasons import causes
from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.daemon.room.calibrator import Standing
from sniffd.daemon.site import Site
from sniffd.daemon.teaching import Teaching
from sniffd.history.head_count_tables import EnteredCount
from sniffd.outputs.status import BackgroundChange
from sniffd.web.access import Body, check_write, read_change
from sniffd.web.staff.limit import Limit

MAX_PEOPLE = 100_000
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
_FROM_SETTINGS = (
    "The calibration in the settings is in use, and head counts only check it. To fit one to them instead, "
    "remove the section `[calibration]` and restart sniffd. If it came with a backup, remove it under "
    "Settings, Backup."
)
_WHOLE = f"with a whole N from 0 to {MAX_PEOPLE}"
_IDS = '{"ids": [N]}, with ids from head-counts.json'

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


class HeadCountRoutes:
    """One room's, with those that set by hand what head counts teach."""

    def __init__(self, site: Site, room: Room) -> None:
        self._room, self._teaching = room, Teaching(site, room)
        self._limit = Limit(site, room, self._teaching)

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
        if self._teaching.best_limit_dbm != self._teaching.limit_dbm:
            sentences.append(self._limit.advice().text)
        calibration = {
            "text": " ".join(sentences),
            "request": wanted and wanted.text,
            "needed": assessment.needed,
            "mean_error": record and record.mean_error,
        }
        return {
            "entries": [_described(entry, room, standing, status.now) for entry in standing.entries],
            "calibration": room.store.path and calibration,
            "obstacle": _why_no_history(room) or _why_not_allowed(request),
            "problem": status.problem,
            "history_problem": status.history and status.history.problem,
        }

    def _changed(self, request: Request, **outcome: object) -> dict[str, object]:
        self._room.counter.count_again()
        return self._describe(request) | outcome

    def _add(self, request: Request) -> dict[str, object]:
        body = self._read(request, _Addition, f'{{"people": N}}, {_WHOLE}')
        may_move_limit = body.may_move_limit and not self._limit.obstacle(request)
        saving = self._teaching.add(body.people, body.time, body.request, body.corrects, may_move_limit)
        replaced = saving.replaced and {"id": saving.replaced.id, "people": saving.replaced.people}
        return self._changed(request, saved=saving.id, replaced=replaced, effects=saving.effects)

    def _undo(self, request: Request) -> dict[str, object]:
        body = self._read(request, _Undoing, '{"id": ID}')
        return self._changed(request, effects=self._teaching.undo(body.id))

    def _edit(self, request: Request) -> dict[str, object]:
        body = self._read(request, _Edit, f'{{"id": ID, "people": N}}, {_WHOLE}')
        effects = self._teaching.edit(body.id, body.people, body.time, body.confirmed)
        return self._changed(request, saved=body.id, effects=effects)

    def _remove(self, request: Request) -> dict[str, object]:
        body = self._read(request, _Selection, _IDS)
        return self._changed(request, effects=self._teaching.remove(body.ids))

    def _restore(self, request: Request) -> dict[str, object]:
        self._teaching.restore(self._read(request, _Selection, _IDS).ids)
        return self._changed(request)

    def _read(self, request: Request, model: type[Body], example: str) -> Body:
        """The change that a request asks for, if it may and can be made."""
        body = read_change(request, Right.COUNT_HEADS, model, example)
        if reason := _why_no_history(self._room):
            raise ConflictError(reason)
        return body


def _described(entry: EnteredCount, room: Room, standing: Standing, now: int) -> dict[str, object]:
    tick = entry.tick
    return {
        "id": entry.id,
        "time": tick.time,
        "local_time": f"{room.settings.room.local(tick.time):%a %-d %b, %H:%M}",
        "people": entry.people,
        "devices": tick.devices,
        "warnings": tick.warnings,
        "doubt": causes(tick.warnings),
        "waiting": room.calibrator.waits_for_full_window(entry, now),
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


def _why_not_allowed(request: Request) -> str | None:
    if Right.COUNT_HEADS in request.state.rights:
        return None
    access = request.state.access
    return _NOT_SIGNED_IN if access.state_folder or access.settings_login else _NO_CREDENTIALS


def _why_no_history(room: Room) -> str | None:
    return None if room.store.path else _NO_REPLAY_HISTORY if room.source == "recording" else _NO_HISTORY
