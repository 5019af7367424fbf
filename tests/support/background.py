"""A room that hears frames, for the tests of what it is taught."""

from sniffd.capture.frames.decode import decode
from tests.support.frames import START, probe_frame
from tests.support.ticks import counting_room

PRINTER = bytes.fromhex("00005e005301")


def listening_room(**options):
    room = counting_room(**options)
    room.counter.start_pipeline(1).set_listening(True, START)
    return room


def hear(room, minutes, signals):
    """Each address scans once in each of these minutes. None stands for a new one each time."""
    for minute in minutes:
        with room.counter.feeding() as pipeline:
            for number, (address, rssi) in enumerate(signals.items(), 1):
                pipeline.ingest(decode(probe_frame(60 * minute + 5 * number, address or 1000 + minute, rssi)))
        now = START + 60 * (minute + 1)
        assert room.counter.count(room.counter.prepare_tick(now, now))
    return room.status().tick


def room_with_a_printer(**options):
    room = listening_room(**options)
    hear(room, range(6), {PRINTER: -50})
    return room
