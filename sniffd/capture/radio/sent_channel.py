"""Tells from the probe requests that an adapter hears whether it is on the channel that it was tuned to."""

import struct
from collections.abc import Collection
from typing import NamedTuple

from sniffd.capture.frames.elements import elements
from sniffd.capture.frames.radio_headers import READERS
from sniffd.capture.frames.records import Frame, FrameError
from sniffd.core.channels import MHZ_BY_CHANNEL

_PROBE_REQUEST, _HEADER_BYTES, _BAD_FCS = 0x40, 24, 0x40
_DSSS_PARAMETERS = 3  # the element that holds the sender's channel; most phones leave it out above 2.4 GHz
_TOP_OF_2_4_GHZ = 2500
# Channels overlap at 2.4 GHz. In real captures many frames state the channel next door, and few one further.
_OVERLAP_MHZ = 15


class Frequencies(NamedTuple):
    stated_mhz: int | None  # by the sender
    reported_mhz: int | None  # by the driver, which may only repeat what it was asked to tune to


def frequencies_of(frame: Frame) -> Frequencies | None:
    """None for all but a readable probe request."""
    try:
        if (header := READERS[frame.link](frame.data)) is None:
            return None
        start, _, reported_mhz, flags = header
        if frame.data[start] != _PROBE_REQUEST or flags & _BAD_FCS:
            return None
    except (FrameError, IndexError, struct.error):
        return None
    for number, value in elements(frame.data[start + _HEADER_BYTES :]):
        if number == _DSSS_PARAMETERS and len(value) == 1:
            return Frequencies(MHZ_BY_CHANNEL.get(value[0]), reported_mhz)
    return Frequencies(None, reported_mhz)


def was_reached(tuned_mhz: int, heard: Collection[Frequencies]) -> bool | None:
    """None if the frames of this visit do not tell."""
    if stated := {each.stated_mhz for each in heard if each.stated_mhz}:
        return any(abs(mhz - tuned_mhz) <= _OVERLAP_MHZ for mhz in stated)
    reported = {each.reported_mhz for each in heard if each.reported_mhz}
    if tuned_mhz in reported:
        # It may be an echo, so it counts only on the bands where frames seldom state a channel.
        return True if tuned_mhz > _TOP_OF_2_4_GHZ else None
    return False if reported else None
