"""The one place that decides a tick's warnings. reasons.py has their causes and remedies."""

from sniffd.core.reasons import MAX_TESTED_DEVICES, Reason
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.estimator import Estimate
from sniffd.counting.window.alignment import sensors_disagree
from sniffd.counting.window.frame_counts import FrameCounts
from sniffd.counting.window.rolling import BurstTable, WindowView
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

_FULL_WINDOW = 0.9
_MIN_FAULTY_FRAMES = 10  # the air always holds a few
_MIN_INTERLEAVED = 3  # files that are rotated may swap a frame or two where they meet
_MIN_CLAIMED_STATIONS = 3  # one or two may well be asleep, or out of range


def find_warnings(
    settings: Settings,
    calibration: Calibration | None,
    window: WindowView,
    stations_unheard: bool,
    frames: FrameCounts,
    estimate: Estimate,
    radio_missing: bool,
) -> list[str]:
    length, interval = settings.window.length_seconds, settings.window.interval_seconds
    # The first tick after a capture's end still counts, as it holds the last frames.
    if window.seconds_since_listening >= min(length, interval):
        return [Reason.NOT_LISTENING.value]

    def over(fraction: float, faulty: int) -> bool:
        return faulty >= _MIN_FAULTY_FRAMES and faulty > fraction * (frames.readable + frames.unreadable)

    unreadable = over(1 / 2, frames.unreadable)
    limited = settings.filter.min_rssi_dbm != NO_SIGNAL_LIMIT_DBM
    is_full = window.listened_seconds >= _FULL_WINDOW * length
    signal_absent = estimate.signal_absent or over(1 / 50, frames.positive_signal)
    applies = {
        Reason.FRAMES_UNREADABLE: unreadable,
        Reason.PARTIAL_WINDOW: not is_full,
        Reason.FRAMES_DAMAGED: over(1 / 4, frames.unreadable) and not unreadable,
        Reason.FRAMES_CUT_SHORT: over(1 / 4, frames.snapped),
        Reason.FRAMES_DROPPED: window.degraded,
        Reason.SIGNAL_STUCK: limited and estimate.signal_stuck,
        Reason.NO_SIGNAL: limited and signal_absent,
        Reason.RADIO_MISSING: radio_missing,
        Reason.SNIFFERS_DISAGREE: sensors_disagree(window.bursts),
        Reason.MIXED_SNIFFERS: frames.interleaved >= _MIN_INTERLEAVED,
        Reason.LARGE_CROWD: estimate.devices_above[NO_SIGNAL_LIMIT_DBM] > MAX_TESTED_DEVICES,
        Reason.TOO_MANY_STATIONS: frames.stations_left_out > 0,
        Reason.JOINED_MISSING: estimate.joined_above is None
        and bool(calibration and calibration.joined_weight),
        Reason.NO_DATA_FRAMES: is_full and stations_unheard,
    }
    return [reason.value for reason, holds in applies.items() if holds]


class StationWatch:
    """Tells a room with no stations from an adapter that passes no data frames. Takes each window in turn."""

    def __init__(self) -> None:
        self._ever_heard = False

    def are_unheard(self, stations: BurstTable | None, claimed: int | None) -> bool:
        """`claimed` is what the access points in range say in their beacons."""
        if stations is None:
            return False
        if len(stations):
            self._ever_heard = True
            return False
        return (claimed or 0) >= _MIN_CLAIMED_STATIONS or not (self._ever_heard or claimed == 0)
