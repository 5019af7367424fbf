"""Changes a room's head counts, together with what they teach it: its equipment and its signal limit."""

import threading
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from sniffd.calibration.setup import Setup
from sniffd.calibration.typed_times import parse_time, unix_time
from sniffd.core.errors import ConflictError, UserError
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import StoredTick
from sniffd.outputs.status import BackgroundChange

MAX_HEAD_COUNTS = 500
LIMIT_SETTING = "filter.min_rssi_dbm"
_REPEAT_SECONDS = 60  # within them, the same number is a repeat, and a far other one a correction
_CORRECTION_SECONDS = 300  # within them, any number corrects an entry that was queried
_CORRECTION_FACTOR = 5


class Saving(NamedTuple):
    """All that one press of Save changed."""

    id: int
    replaced: EnteredCount | None = None
    taught: BackgroundChange | None = None
    moved_dbm: tuple[int, int] | None = None  # the signal limit, before and after

    @property
    def effects(self) -> list[str]:
        return _in_words(self.taught, self.moved_dbm)


class Teaching:
    """One room's. Where a method returns sentences, they say what else was taken back."""

    def __init__(self, site: Site, room: Room) -> None:
        self._site, self._room = site, room
        self._one_at_a_time = threading.Lock()
        self._last = Saving(0)
        self._taught_by = 0  # the id of the last head count that taught equipment

    @property
    def limit_dbm(self) -> int:
        return self._room.settings.filter.min_rssi_dbm

    @property
    def best_limit_dbm(self) -> int:
        return self._room.calibrator.standing.assessment.best_limit(self.limit_dbm)

    def move_limit(self, limit_dbm: int) -> None:
        self._site.change({LIMIT_SETTING: limit_dbm}, self._room.name)

    def add(
        self, people: int, time: str | None, request: str | None, corrects: int | None, may_move_limit: bool
    ) -> Saving:
        """Without a `time` it is of now. A repeat changes nothing, and tells of the first."""
        with self._one_at_a_time:
            # Once the limit was moved away from where the head counts put it, it stays there.
            limit_follows = may_move_limit and self.best_limit_dbm == self.limit_dbm
            with self._room.calibrator.changing_head_counts() as history:
                saving, is_new = self._enter(history, people, time, request, corrects)
            if not is_new:
                return self._last if saving.id == self._last.id else saving
            self._take_back([saving.replaced.id] if saving.replaced else [])
            if limit_follows and self.best_limit_dbm != self.limit_dbm:
                saving = saving._replace(moved_dbm=(self.limit_dbm, self.best_limit_dbm))
                self.move_limit(self.best_limit_dbm)
            if not (people or time):
                with suppress(UserError):  # where learning is off, the head count still stands
                    saving, self._taught_by = saving._replace(taught=self._room.equipment.learn()), saving.id
            self._last = saving
            return saving

    def undo(self, entry_id: int) -> list[str]:
        with self._one_at_a_time:
            replaced = self._last.replaced if self._last.id == entry_id else None
            with self._room.calibrator.changing_head_counts() as history:
                history.head_counts.remove([entry_id])
                history.head_counts.restore([replaced.id] if replaced else [])
            return self._take_back([entry_id])

    def edit(self, entry_id: int, people: int, time: str | None, confirmed: bool) -> list[str]:
        with self._one_at_a_time:
            with self._room.calibrator.changing_head_counts() as history:
                old = next((entry for entry in history.head_counts.entries() if entry.id == entry_id), None)
                if old is None:
                    raise ConflictError("that head count has been removed")
                tick, setup = self._past_tick(history, time) if time else (old.tick, old.setup)
                history.head_counts.put(
                    old._replace(people=people, tick=tick, setup=setup, confirmed=confirmed)
                )
            # What was taken for equipment was people after all.
            return self._take_back([entry_id]) if people and not old.people else []

    def remove(self, ids: Collection[int]) -> list[str]:
        with self._one_at_a_time:
            with self._room.calibrator.changing_head_counts() as history:
                history.head_counts.remove(ids)
            return self._take_back(ids)

    def restore(self, ids: Collection[int]) -> None:
        with self._room.calibrator.changing_head_counts() as history:
            _check_space(len({*ids, *(entry.id for entry in history.head_counts.entries())}))
            history.head_counts.restore(ids)

    def _take_back(self, ids: Collection[int]) -> list[str]:
        """Only the effects of the last head count, and of the last 0, are known, and only until a restart."""
        forgotten = moved_dbm = None
        if self._taught_by and self._taught_by in ids:
            forgotten, self._taught_by = self._room.equipment.undo(only_last=True), 0
        if self._last.id in ids:
            last, self._last = self._last, Saving(0)
            if last.moved_dbm and self.limit_dbm == last.moved_dbm[1]:
                moved_dbm = self.limit_dbm, last.moved_dbm[0]
                self.move_limit(last.moved_dbm[0])
        return _in_words(forgotten, moved_dbm)

    def _enter(
        self, history: History, people: int, time: str | None, request: str | None, corrects: int | None
    ) -> tuple[Saving, bool]:
        """Also says whether it is new. A correction takes the place of the entry before."""
        entries = history.head_counts.entries()
        if known := next((entry for entry in entries if request and entry.request == request), None):
            return Saving(known.id), False
        tick, setup = self._past_tick(history, time) if time else self._current_tick()
        new = EnteredCount(0, people, tick, setup, request=request)
        last = max(entries, key=lambda entry: entry.id, default=None)
        if last and last.people == people and abs(tick.time - last.tick.time) < _REPEAT_SECONDS:
            return Saving(last.id), False
        replaced = last if last and (last.id == corrects or self._is_correction(new, last)) else None
        _check_space(len(entries) + (not replaced))
        new_id = history.head_counts.put(new)
        history.head_counts.remove([replaced.id] if replaced else [])
        return Saving(new_id, replaced), True

    def _is_correction(self, new: EnteredCount, last: EnteredCount) -> bool:
        seconds = abs(new.tick.time - last.tick.time)
        if last.confirmed:
            return False
        if last.id in self._room.calibrator.standing.odd:
            return seconds <= _CORRECTION_SECONDS
        fewer, more = sorted([new.people, last.people])
        return seconds < _REPEAT_SECONDS and more > _CORRECTION_FACTOR * (fewer + 1)

    def _current_tick(self) -> tuple[StoredTick, Setup]:
        room = self._room
        if (status := room.status()).tick is None:
            raise ConflictError(f"there is no count to compare it with: {status.problem}")
        return StoredTick.of(status.tick, room.settings.window.interval_seconds), room.calibrator.setup

    def _past_tick(self, history: History, typed: str) -> tuple[StoredTick, Setup]:
        room, moment = self._room, parse_time(typed, True)
        if moment is None or moment != parse_time(typed, False):
            raise UserError("write the time like 2025-03-13 09:30")
        if (time := unix_time(moment, room.settings.room.zone)) is None:
            raise UserError("the clocks changed at that time, so it is not clear which is meant")
        if tick := history.tick_at(time):
            return tick, history.head_counts.setup_at(tick.time)
        with room.store.reading(memory_only=True) as unsaved:
            if tick := unsaved.tick_at(time):
                return tick, room.store.setup_at(history, tick.time)
        raise ConflictError("sniffd has no count at that time to compare it with")


def _in_words(equipment: BackgroundChange | None, moved_dbm: tuple[int, int] | None) -> list[str]:
    sentences = [equipment.text] if equipment and equipment.devices else []
    if moved_dbm:
        way = "nearer" if moved_dbm[1] > moved_dbm[0] else "farther out"
        sentences.append(f"The signal limit has moved {way}.")
    return sentences


def _check_space(entries: int) -> None:
    if entries > MAX_HEAD_COUNTS:
        raise ConflictError(f"{MAX_HEAD_COUNTS} head counts are the most; remove some")
