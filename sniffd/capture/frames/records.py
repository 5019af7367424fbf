"""What goes into the decoder and what comes out."""

from enum import IntEnum
from typing import NamedTuple

SEQUENCE_NUMBERS = 4096  # a frame's sequence number has 12 bits
LAST_SECOND = 1 << 33  # early in 2242; no frame is dated from then on
# What can be wrong with a frame that is still of use. Radiotap's flags have none of these bits.
SNAPPED = 0x100  # only its start was kept
POSITIVE_SIGNAL = 0x200  # its signal was given as above 0 dBm, which no received frame has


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
    """What a probe request says about the sender's radio. Phones of one model send the same.

    Every field fits 32 bits, and is 0 where its elements are absent. Longer values are kept as a CRC.
    """

    ht_info: int  # the HT capabilities information, with bit 16 set to tell 0x0000 from none
    ht_ampdu: int
    ht_extended: int
    ht_rest: int  # CRC of the other HT fields
    rates: int  # CRC
    capabilities_low: int  # extended capabilities, bits 0-31
    capabilities_high: int  # bits 32-63
    capabilities_rest: int  # CRC of the bits from 64 on
    vht: int  # CRC
    he_eht: int  # CRC
    vendors: int  # CRC of each vendor element's OUI and type
    order: int  # CRC of the element IDs, in the order sent


class Probe(NamedTuple):
    time: float
    address: bytes
    sequence: int
    rssi_dbm: int | None
    frequency_mhz: int | None
    ssid: bytes
    signature: Signature
    flaws: int = 0  # any of SNAPPED and POSITIVE_SIGNAL


class StationFrame(NamedTuple):
    """The header of a data frame that a station sent to its access point."""

    time: float
    address: bytes
    access_point: bytes
    rssi_dbm: int | None
    other_links: tuple[bytes, ...] = ()  # with these addresses, it is a Wi-Fi 7 station's request to join


class Beacon(NamedTuple):
    time: float
    address: bytes
    rssi_dbm: int | None
    frequency_mhz: int | None  # where it says that it was sent, or else where it was heard
    timer_seconds: float  # the access point's own clock
    stations: int | None  # by its BSS Load element


class Unreadable(NamedTuple):
    """A frame that may have been a probe request."""

    time: float
    reason: str  # of its FrameError


class OtherFrame(NamedTuple):
    """It shows only that the sensor was listening."""

    time: float


Heard = Probe | StationFrame | Beacon | Unreadable | OtherFrame


class FrameError(ValueError):
    """A frame that cannot be used. `reason` is the label that it is counted under."""

    def __init__(self, reason: str = "malformed") -> None:
        super().__init__(reason)
        self.reason = reason
