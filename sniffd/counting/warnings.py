"""The one place that decides a tick's warnings. reasons.py has their causes and remedies."""

from itertools import starmap

from sniffd.counting.alignment import sniffers_disagree
from sniffd.counting.estimator import Estimate
from sniffd.counting.frame_counts import FrameCounts
from sniffd.counting.groups import Groups
from sniffd.counting.signal_faults import has_few_values, lacks_readings
from sniffd.counting.window import WindowView, sniffers_in
from sniffd.reasons import MAX_TESTED_DEVICES, Reason
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration
from sniffd.tick import NO_SIGNAL_LIMIT_DBM

_FULL_WINDOW = 0.9
_MIN_FAULTY_FRAMES = 10  # the air always holds a few
_MIN_INTERLEAVED = 3  # files that are rotated may swap a frame or two where they meet


def find_warnings(
    settings: Settings,
    calibration: Calibration | None,
    window: WindowView,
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
    by_sniffer = (
        window.bursts.compress(window.bursts["sniffer"] == each) for each in sniffers_in(window.bursts)
    )
    sources = [(bursts, Groups(bursts["signature"])) for bursts in by_sniffer]
    applies = {
        Reason.FRAMES_UNREADABLE: unreadable,
        Reason.PARTIAL_WINDOW: window.listened_seconds < _FULL_WINDOW * length,
        Reason.FRAMES_DAMAGED: over(1 / 4, frames.unreadable) and not unreadable,
        Reason.FRAMES_CUT_SHORT: over(1 / 4, frames.snapped),
        Reason.FRAMES_DROPPED: window.degraded,
        Reason.SIGNAL_STUCK: limited and (estimate.signal_stuck or any(starmap(has_few_values, sources))),
        Reason.NO_SIGNAL: limited and (estimate.signal_absent or any(starmap(lacks_readings, sources))),
        Reason.RADIO_MISSING: radio_missing,
        Reason.SNIFFERS_DISAGREE: sniffers_disagree(window.bursts),
        Reason.MIXED_SNIFFERS: frames.interleaved >= _MIN_INTERLEAVED,
        Reason.LARGE_CROWD: estimate.devices_above[NO_SIGNAL_LIMIT_DBM] > MAX_TESTED_DEVICES,
        Reason.TOO_MANY_STATIONS: frames.stations_left_out > 0,
        Reason.JOINED_MISSING: estimate.joined_above is None
        and bool(calibration and calibration.joined_weight),
    }
    return [reason.value for reason, holds in applies.items() if holds]
