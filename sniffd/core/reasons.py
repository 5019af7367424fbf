"""The reasons to doubt a count, in the words that users see. counting/warnings.py decides which apply."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

MAX_TESTED_DEVICES = 3000


class Reason(StrEnum):
    NOT_LISTENING = auto()
    FRAMES_UNREADABLE = auto()
    PARTIAL_WINDOW = auto()
    FRAMES_DAMAGED = auto()
    FRAMES_CUT_SHORT = auto()
    FRAMES_DROPPED = auto()
    SIGNAL_STUCK = auto()
    NO_SIGNAL = auto()
    RADIO_MISSING = auto()
    SNIFFERS_DISAGREE = auto()
    MIXED_SNIFFERS = auto()
    LARGE_CROWD = auto()
    TOO_MANY_STATIONS = auto()
    JOINED_MISSING = auto()
    NO_DATA_FRAMES = auto()


# With one of these a tick keeps its fields, but its count is not served, scored or fitted.
COUNT_LOST = frozenset({Reason.NOT_LISTENING, Reason.FRAMES_UNREADABLE})
# Only a hub's stored ticks have this, so it is no label of the metrics.
FILLED_IN = "filled_in"


class Advice(NamedTuple):
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


_CHECK_RECEPTION = "move the adapter away from USB 3 ports and other noise, or try another driver or adapter"
# A setting in brackets is one that the page can set. There it gives way to where that is done.
_DO_WITHOUT_SIGNAL = (
    "use another adapter, or move the signal limit all the way out (filter.min_rssi_dbm = -128)"
)
ADVICE: dict[str, Advice] = {
    Reason.NOT_LISTENING: Advice(
        "nothing was listening at this time", "if it is a recording, check that none of its files is missing"
    ),
    Reason.FRAMES_UNREADABLE: Advice("most probe requests are corrupt or malformed", _CHECK_RECEPTION),
    Reason.PARTIAL_WINDOW: Advice(
        "sniffd has not listened for long enough, as after a start or an outage, so quiet phones are missed",
        "wait a few minutes",
    ),
    Reason.FRAMES_DAMAGED: Advice(
        "over a quarter of the probe requests are corrupt or malformed", _CHECK_RECEPTION
    ),
    Reason.FRAMES_CUT_SHORT: Advice(
        "the capture kept only the start of many frames, so phones look alike",
        "record whole frames, as with tcpdump -s 0, and not with an ESP8266",
    ),
    Reason.FRAMES_DROPPED: Advice(
        "there is more on the air than can be kept, so the count rests on part of it",
        "check the machine's load, or shorten window.length_seconds",
    ),
    Reason.SIGNAL_STUCK: Advice(
        "the signal strength is stuck at one value or a few, so the signal limit does not work",
        _DO_WITHOUT_SIGNAL,
    ),
    Reason.NO_SIGNAL: Advice(
        "the frames have no signal strength for some devices or all, so the signal limit lets them in",
        _DO_WITHOUT_SIGNAL,
    ),
    Reason.RADIO_MISSING: Advice(
        "one of the adapters or sensors is not listening, so less is heard",
        "see which one under Health or in the log, "
        "or for a recording check that every sensor's files cover this time",
    ),
    Reason.SNIFFERS_DISAGREE: Advice(
        "the sensors do not hear the same scans at the same time, so phones may be counted twice",
        "check their clocks, and that they are in one room and share a channel",
    ),
    Reason.MIXED_SNIFFERS: Advice(
        "two files cover the same time and channel with different frames, so phones may be counted twice",
        "give each sensor's files as --sniffer NAME=FILE",
    ),
    Reason.LARGE_CROWD: Advice(
        f"over {MAX_TESTED_DEVICES:,} devices are heard, which is more than the estimate was tested on",
        "take the count as a rough one, and calibrate with the room this full",
    ),
    Reason.TOO_MANY_STATIONS: Advice(
        "data frames come from more addresses than can be kept, so some may be made up and others missed",
        "look for a device that floods the channel, "
        "or stop counting joined devices (capture.data_frames = false)",
    ),
    Reason.JOINED_MISSING: Advice(
        "the calibration uses the devices that have joined a network, but no data frames are read",
        "count joined devices (capture.data_frames = true), or calibrate again",
    ),
    Reason.NO_DATA_FRAMES: Advice(
        "no data frames from stations are heard, so the devices that have joined a network may be missed",
        "listen on the access points' channels, try another driver, "
        "or stop counting joined devices (capture.data_frames = false)",
    ),
    FILLED_IN: Advice(
        "the hub had no count, and later took that of the room's sensor which had counted most",
        "in a room with several sensors, take it as a lower bound",
    ),
}


def causes(warnings: Iterable[str]) -> str:
    """For a page, which shows no reason's name. A later version may have stored one that this one lacks."""
    return "; ".join(ADVICE[reason].cause if reason in ADVICE else "an unknown reason" for reason in warnings)


def why_lost(warnings: Iterable[str]) -> Advice | None:
    """None if the count stands."""
    return next((ADVICE[reason] for reason in warnings if reason in COUNT_LOST), None)
