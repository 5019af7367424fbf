"""What goes into the decoder and what comes out."""

from enum import IntEnum
from typing import NamedTuple


class LinkType(IntEnum):
    """The pcap link types that carry 802.11."""

    BARE = 105
    PRISM = 119
    RADIOTAP = 127
    AVS = 163
    PPI = 192


class Frame(NamedTuple):
    time: float
    link: int
    data: bytes
    snapped: bool = False  # the capture kept only the start of the frame


class Signature(NamedTuple):
    """What stays the same in a device's probe requests. It tells a model, never a single device.

    Every field fits 32 bits, and is 0 where its elements are absent.
    """

    ht_info: int  # the HT capabilities information, with bit 16 set to tell 0x0000 from none
    ht_ampdu: int
    ht_extended: int
    ht_rest: int  # this and the next are digests
    rates: int
    capabilities_low: int  # extended capabilities, bits 0-31
    capabilities_high: int  # bits 32-63
    capabilities_rest: int  # this and all that follow are digests
    vht: int
    he_eht: int
    vendors: int
    order: int


class Probe(NamedTuple):
    time: float
    address: bytes
    sequence: int
    rssi_dbm: int | None
    frequency_mhz: int | None
    ssid: bytes
    signature: Signature


class FrameError(ValueError):
    """A frame that cannot be used. `reason` is the label that it is counted under."""

    def __init__(self, reason: str = "malformed") -> None:
        super().__init__(reason)
        self.reason = reason
