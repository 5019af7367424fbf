"""Places simulated phones in a room, and turns what they send into what each sensor hears."""

import math
import random
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Frame, LinkType

ROOM_METRES = 12.0
CENTRE = ((ROOM_METRES / 2, ROOM_METRES / 2),)

_PROBE_REQUEST, _NULL_DATA = 0x0040, 0x0148  # frame control fields

Place = tuple[float, float]


class Transmission(NamedTuple):
    """One probe request as a phone sends it or, with an access point, one null data frame."""

    time: float
    address: bytes
    sequence: int
    frequency_mhz: int
    body: bytes
    access_point: bytes = b""
    recorded_dbm: int | None = None  # its signal, if it was recorded from a real phone


Scan = Sequence[Transmission]


@dataclass(frozen=True)
class Propagation:
    """Log-distance path loss, with noise."""

    dbm_at_one_metre: float = -38.0
    exponent: float = 2.5
    noise_between_phones_db: float = 3.0
    noise_between_scans_db: float = 2.5
    noise_between_frames_db: float = 1.2
    fraction_heard: float = 1.0  # of the scans, by each sensor
    channels_mhz: tuple[int, ...] = ()  # the sensors hop over these; with none, they hear every channel
    dwell_seconds: float = 0.5

    def tuned_to(self, sent: Transmission, sensor: int) -> bool:
        if not self.channels_mhz:
            return True
        hops = int(sent.time / self.dwell_seconds) + sensor
        return sent.frequency_mhz == self.channels_mhz[hops % len(self.channels_mhz)]


def radiotap_frame(sent: Transmission, rssi_dbm: int) -> Frame:
    radiotap = struct.pack("<BBHIHHbx", 0, 0, 14, 0x28, sent.frequency_mhz, 0x80, rssi_dbm)
    control, to = (_NULL_DATA, sent.access_point) if sent.access_point else (_PROBE_REQUEST, b"\xff" * 6)
    header = struct.pack(
        "<HH6s6s6sH", control, 0, to, sent.address, to, sent.sequence % SEQUENCE_NUMBERS << 4
    )
    return Frame(sent.time, LinkType.RADIOTAP, radiotap + header + sent.body)


def receive_scans(
    scans: Iterable[Scan], rng: random.Random, propagation: Propagation, sensors: Sequence[Place] = CENTRE
) -> list[list[Frame]]:
    """For each sensor, the frames that it hears from one phone, which is put at a random place."""
    place = (rng.uniform(0, ROOM_METRES), rng.uniform(0, ROOM_METRES))
    power = rng.gauss(propagation.dbm_at_one_metre, propagation.noise_between_phones_db)
    levels = [power - 10 * propagation.exponent * math.log10(max(math.dist(place, at), 1)) for at in sensors]
    heard: list[list[Frame]] = [[] for _ in sensors]
    for scan in scans:
        for sensor, level in enumerate(levels):
            if rng.random() >= propagation.fraction_heard:
                continue
            faded = rng.gauss(level, propagation.noise_between_scans_db)
            for sent in scan:
                if propagation.tuned_to(sent, sensor):
                    rssi_dbm = round(rng.gauss(faded, propagation.noise_between_frames_db))
                    heard[sensor].append(radiotap_frame(sent, min(max(rssi_dbm, -127), -1)))
    return heard


def sensor_places(sensors: int) -> Sequence[Place]:
    """One in the middle of the room, or several in a ring."""
    if sensors == 1:
        return CENTRE
    middle, radius = ROOM_METRES / 2, ROOM_METRES * 0.4
    angles = (2 * math.pi * number / sensors for number in range(sensors))
    return [(middle + radius * math.sin(angle), middle + radius * math.cos(angle)) for angle in angles]
