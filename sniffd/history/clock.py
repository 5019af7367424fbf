"""The machine's clock, which may be wrong. A Pi has none of its own, and resumes at the time of its stop.

What is stored while the clock is not synchronised is noted, and moves to its true time when the clock is set.
"""

import ctypes
import logging
import time
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from sniffd.history.database import Database
from sniffd.history.file import History
from sniffd.history.rows import DAY_SECONDS

log = logging.getLogger(__name__)

_LEAST_STEP_SECONDS = 2
_TIME_ERROR = 5  # what adjtimex(2) returns for a clock that is not synchronised
_TIMEX_BYTES = 512  # more than its structure takes; zeros ask for no change
# 2025-01-01. A machine that has never had the time may start in 1970.
_EARLIEST_TIME = 1_735_689_600
_SLACK_SECONDS = 300
_STRAY_SECONDS = 14 * DAY_SECONDS  # ticks that begin further ahead are from a clock that was wrong itself
# A clock that has run for longer is as likely to be set wrongly by hand as to have been wrong.
_DOUBTED_SECONDS = 3 * DAY_SECONDS
_RECORD = "clock"


class Clock(NamedTuple):
    time: int
    synchronised: bool
    boot: str
    booted: float  # by this clock, so it changes only when the clock is set

    def step_since(self, booted: float) -> int:
        return round(self.booted - booted) if abs(self.booted - booted) >= _LEAST_STEP_SECONDS else 0


class _Doubt(BaseModel):
    """What is stored from `since` on was dated by a clock that was not synchronised."""

    boot: str
    booted: float
    since: int


def read_clock() -> Clock:
    state = _LIBC.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    now, uptime = time.time(), time.clock_gettime(time.CLOCK_BOOTTIME)
    return Clock(int(now), 0 <= state < _TIME_ERROR, _BOOT_ID.read_text().strip(), now - uptime)


_LIBC, _BOOT_ID = ctypes.CDLL(None), Path("/proc/sys/kernel/random/boot_id")


def known_to_be_later(database: Database, clock: Clock, now: int) -> int | None:
    """The time that has at least been reached, if the history shows that `now` is behind."""
    if clock.synchronised:
        return None
    rooms = [History(database, room) for room in database.rooms()]
    ahead = [found for room in rooms if (found := room.next_time(now + _SLACK_SECONDS))]
    if ahead and (min(ahead) - now < _STRAY_SECONDS or not any(room.last_time(now) for room in rooms)):
        return max(room.last_time() or 0 for room in rooms)
    return _EARLIEST_TIME if now < _EARLIEST_TIME else None


def follow_clock(database: Database, clock: Clock, first_waiting: int | None) -> None:
    """Call it before ticks are saved. `first_waiting` is the time of the earliest."""
    whole, rooms = History(database), [History(database, room) for room in database.rooms()]
    stored = whole.records().get(_RECORD)
    if stored and (doubt := _Doubt.model_validate(stored)).boot == clock.boot:
        if not ((step := clock.step_since(doubt.booted)) or clock.synchronised):
            return
        end = clock.time - step + 1
        is_free = not any((room.last_time(doubt.since) or 0) >= doubt.since + step for room in rooms)
        if step and is_free and (clock.synchronised or end - doubt.since < _DOUBTED_SECONDS):
            log.info("the clock was set by %+d s, and the counts that it had dated follow it", step)
            for room in rooms:
                room.move(doubt.since, end, step)
            if not clock.synchronised:
                doubt = _Doubt(boot=clock.boot, booted=clock.booted, since=doubt.since + step)
                whole.put_records({_RECORD: doubt.model_dump()})
                return
    if clock.synchronised or known_to_be_later(database, clock, clock.time):
        whole.put_records({_RECORD: None} if stored else {})
        return
    after_the_rest = 1 + max(room.last_time(clock.time + _SLACK_SECONDS) or 0 for room in rooms)
    since = max(min(clock.time, first_waiting or clock.time), after_the_rest)
    whole.put_records({_RECORD: _Doubt(boot=clock.boot, booted=clock.booted, since=since).model_dump()})
