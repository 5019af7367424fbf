"""What a history tells of the signal limit: its head counts, and its closed hours."""

from collections.abc import Iterable
from statistics import median

from sniffd.calibration.setup import Setup
from sniffd.calibration.signal_limit import ByLimit, Observation
from sniffd.core.reasons import Reason
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import DAY_SECONDS, StoredTick
from sniffd.settings.room import RoomSettings

# A window that is still filling would pass for a limit that is too near.
UNFIT_FOR_LIMIT = (Reason.PARTIAL_WINDOW, Reason.SIGNAL_STUCK, Reason.NO_SIGNAL, Reason.RADIO_MISSING)
CLOSED_STEP_SECONDS = 1800
_CLOSED_DAYS, _FEWEST_CLOSED_TICKS = 3, 4
_LINGERING_SECONDS = 3600  # people come early and stay late


def observations(entries: Iterable[EnteredCount], setup: Setup) -> list[Observation]:
    """The head counts whose ticks are like those of today."""
    return [
        Observation(entry.tick.time, entry.people, entry.tick.devices_above, entry.confirmed)
        for entry in entries
        if _is_usable(entry.tick, entry.setup, setup)
    ]


def heard_when_closed(history: History, room: RoomSettings, setup: Setup, now: int) -> ByLimit:
    """The usual devices at each limit, or nothing. The median passes over the cleaners."""
    ticks = [
        tick
        for tick in history.ticks(now - _CLOSED_DAYS * DAY_SECONDS, now + 1, CLOSED_STEP_SECONDS)
        if all(room.is_open(tick.time + hours * _LINGERING_SECONDS) is False for hours in (-1, 0, 1))
        and _is_usable(tick, history.head_counts.setup_at(tick.time), setup)
    ]
    if len(ticks) < _FEWEST_CLOSED_TICKS:
        return {}
    return {limit: median(tick.devices_above[limit] for tick in ticks) for limit in SIGNAL_LIMITS_DBM}


def _is_usable(tick: StoredTick, then: Setup, now: Setup) -> bool:
    return (
        tick.devices_above.keys() >= set(SIGNAL_LIMITS_DBM)
        and not any(reason in tick.warnings for reason in UNFIT_FOR_LIMIT)
        and not now.changes_since(then)
        and now.data_frames in (None, tick.joined_devices is not None)
    )
