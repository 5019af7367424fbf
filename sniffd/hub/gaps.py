"""Fills the gaps in a room's history on the hub from the counts that its sensors have kept."""

import math
from collections.abc import Callable, Mapping
from itertools import chain, islice

import numpy as np

from sniffd.calibration.setup import Setup
from sniffd.core.reasons import ADVICE, FILLED_IN
from sniffd.counting.people import at_limit
from sniffd.history.file import History
from sniffd.history.rows import DAY_SECONDS, StoredTick
from sniffd.history.store import Store
from sniffd.hub.notes import MAX_WANTED, NOTE_SECONDS, Past, PastCount
from sniffd.settings import Settings

LONGEST_SECONDS = 7 * DAY_SECONDS
_PATIENCE_SECONDS = 4 * NOTE_SECONDS  # for a room's other sensors to reconnect, or to answer
_LOOK_SECONDS = 60


def past_counts(history: History, wanted: list[int]) -> Past:
    """A sensor's answer."""
    ticks = {time: tick for time in wanted if (tick := history.tick_at(time))}
    counts = {time: PastCount(**tick._asdict()) for time, tick in ticks.items()}
    return Past(until=wanted[-1], counts=counts, resumes=history.next_time(wanted[-1]))


class Gaps:
    """One room's. It asks all sensors for the same times, and stores their answers together."""

    def __init__(self, store: Store, read_settings: Callable[[], Settings]) -> None:
        self._store, self._read_settings = store, read_settings
        self._wanted: list[int] = []
        self._answers: dict[str, Past] = {}
        self._asked_until: dict[str, float] = {}  # by sensor
        self._changed_at = self._looked_at = -math.inf

    def exchange(self, sensor: str, past: Past | None) -> list[int]:
        """Takes a note's answer, and gives the times that are still wanted of that sensor."""
        wanted, answers = self._wanted, self._answers
        if past and wanted and past.until == wanted[-1]:
            answers[sensor] = past
        return [] if sensor in answers else wanted

    def fill(self, since: Mapping[str, float], all_there: bool, now: float) -> None:
        """`since` has the sensors that send notes, with the time from which each has been in this room."""
        if since.keys() - self._asked_until.keys():
            self._asked_until = dict(since) | self._asked_until
            self._changed_at, self._looked_at = now, -math.inf
        is_overdue = abs(now - self._changed_at) >= _PATIENCE_SECONDS
        if self._wanted and (is_overdue or since.keys() <= self._answers.keys()):
            self._store_answers(since, now)
        is_due = abs(now - self._looked_at) >= _LOOK_SECONDS and (all_there or is_overdue)
        if is_due and since and not self._wanted:
            self._look(since, now)

    def _look(self, since: Mapping[str, float], now: float) -> None:
        """Only time before the hub's latest tick is a gap, so a count that is under way keeps its place."""
        self._looked_at, interval = now, self._read_settings().window.interval_seconds
        start = math.ceil(max(min(self._asked_until[name] for name in since), now - LONGEST_SECONDS))
        with self._store.reading() as history:
            counted = history.series([(start, math.ceil(now))], None, False)
        starts = np.append(start, counted.until)[:-1].clip(start)
        gaps = np.column_stack([starts, counted.since])[starts < counted.since].tolist()
        times = chain.from_iterable(range(first + -first % interval, end, interval) for first, end in gaps)
        self._answers, self._wanted = {}, list(islice(times, MAX_WANTED))
        if self._wanted:
            self._changed_at = now
        elif len(counted.since):
            self._asked_until |= {name: max(self._asked_until[name], counted.since[-1]) for name in since}

    def _store_answers(self, since: Mapping[str, float], now: float) -> None:
        wanted, self._wanted = self._wanted, []
        answers = {name: past for name, past in dict(self._answers).items() if name in since}
        settings, ticks = self._read_settings(), []
        for time in wanted:
            kept = [past.counts.get(time) for name, past in answers.items() if time >= since[name]]
            if counts := list(filter(None, kept)):
                ticks.append(_tick(time, counts, settings))
        if ticks:
            with self._store.writing() as history, history.database.transaction():
                history.head_counts.note_setup(Setup.of(settings), [tick.time for tick in ticks])
                history.add(ticks)
        for name, past in answers.items():
            self._asked_until[name] = max(wanted[-1] + 1, min(past.resumes or now, now))
        if answers:
            self._looked_at = -math.inf


def _tick(time: int, counts: list[PastCount], settings: Settings) -> StoredTick:
    """From the sensor that counted most at the room's limit, since a sum would count most people twice.

    It has no people. The history derives those from the room's calibration whenever it is read.
    """
    limit_dbm = settings.filter.min_rssi_dbm
    best = max(counts, key=lambda count: at_limit(count.devices_above, limit_dbm))
    devices = at_limit(best.devices_above, limit_dbm)
    scale = min(devices / best.devices, 1) if best.devices else 1
    return StoredTick(
        time,
        settings.window.interval_seconds,
        occupied=best.occupied and round(devices) > 0,
        devices=devices,
        devices_low=max(devices - scale * (best.devices - best.devices_low), 0),
        devices_high=devices + scale * (best.devices_high - best.devices),
        fixed_devices=best.fixed_devices,
        joined_devices=at_limit(best.joined_above, limit_dbm) if best.joined_above else None,
        devices_above=best.devices_above,
        joined_above=best.joined_above,
        probing_above=best.probing_above,
        warnings=[*(reason for reason in ADVICE if reason in best.warnings), FILLED_IN],
    )
