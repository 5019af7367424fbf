"""Made-up histories."""

from sniffd.calibration.setup import Setup
from sniffd.history import clock
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import STORED_LIMITS_DBM, StoredTick
from sniffd.history.watched_file import _watched
from sniffd.settings import Settings
from sniffd.settings.room import RoomSettings

# (people, devices): each person has about two devices.
TWO_EACH = [(people, 2 * people + people % 2) for people in (0, 9, 2, 12, 5, 0, 7, 1, 11, 3, 8, 10)]


def stored_tick(time, devices=10.0, seconds=30, **fields):
    above = dict.fromkeys(STORED_LIMITS_DBM, devices)
    tick = StoredTick(time, seconds, devices > 0, devices, devices / 2, devices * 2, devices_above=above)
    return tick._replace(**fields)


def write_history(path, ticks=(), head_counts=(), setup=None, room="", **settings):
    setup, ticks = setup or Setup.of(Settings()), list(ticks)
    with open_history(path, room, write=True) as history:
        history.describe_room(RoomSettings(**{"timezone": "UTC", **settings}))
        history.head_counts.note_setup(setup, sorted(tick.time for tick in ticks)[:1])
        history.add(ticks)
        for people, tick in head_counts:
            history.head_counts.put(EnteredCount(0, people, tick, setup))
    return path


def head_counts_of(pairs, start):
    """Half an hour apart."""
    return [(people, stored_tick(start + 1800 * at, devices)) for at, (people, devices) in enumerate(pairs)]


class FakeClock:
    """The machine's, as the history reads it."""

    def __init__(self, monkeypatch, now, synchronised=True):
        self.now, self.synchronised, self._boots, self._uptime = now, synchronised, 0, 100
        monkeypatch.setattr(clock, "read_clock", self._read)

    def run(self, seconds):
        self.now, self._uptime = self.now + seconds, self._uptime + seconds

    def boot(self, now, synchronised):
        """The program starts anew too."""
        self.now, self.synchronised, self._boots, self._uptime = now, synchronised, self._boots + 1, 100
        _watched.cache_clear()

    def _read(self):
        return clock.Clock(self.now, self.synchronised, str(self._boots), self.now - self._uptime)


def all_ticks(path):
    with open_history(path) as history:
        history.check()
        return history.ticks(0, 1 << 40)
