"""A simulated room with head counts. Each person has two phones, and a busy corridor is heard faintly."""

import random
from datetime import UTC, datetime

from sniffd.research.simulation.propagation import radiotap_frame
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from tests.support.frames import START, pcap_bytes

PEOPLE = (0, 9, 2, 12, 5, 0, 7, 1, 11, 3, 8, 0, 10, 4, 6)
STAY_SECONDS = 720  # so that the head counts fall in enough quarter hours
ROOM_DBM, CORRIDOR_DBM = (-58, -42), (-74, -69)
COUNTS = [(START + STAY_SECONDS * number - 30, people) for number, people in enumerate(PEOPLE, 1)]


def write_capture(path):
    rng, fading, frames = random.Random(1), random.Random(2), []
    for number, people in enumerate(PEOPLE):
        arrives = START + number * STAY_SECONDS
        for levels in [ROOM_DBM] * 2 * people + [CORRIDOR_DBM] * rng.randint(2, 25):
            rssi = rng.randint(*levels)
            scans = synthetic_scans(rng, arrives, arrives + STAY_SECONDS - 15)
            for scan in scans:
                faded = rssi + fading.randint(-1, 1)  # a signal that never varies would be taken for stuck
                frames += [radiotap_frame(sent, faded) for sent in scan]
    path.write_bytes(pcap_bytes(sorted(frames)))
    return path


def write_counts(path, counts=COUNTS):
    rows = (f"{datetime.fromtimestamp(time, UTC).isoformat()},{people}\n" for time, people in counts)
    path.write_text("time,people\n" + "".join(rows))
    return path
