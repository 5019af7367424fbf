"""An outage of the hub, on a simulated clock: its sensors' own sharing, and both histories, are real."""

from itertools import pairwise

import pytest

from sniffd.core.reasons import FILLED_IN
from sniffd.daemon.sources.feed import SensorFeed
from sniffd.daemon.sources.sharing import Sharing
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.hub.gaps import LONGEST_SECONDS
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.roster import Roster, SensorKey
from sniffd.hub.sensor_state import ClockReading
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration
from tests.support.history import stored_tick
from tests.support.simulated_site import SECRET
from tests.support.ticks import counting_room

NOW = 1_700_000_010
CUT, BACK = NOW - 900, NOW - 300


class Link:
    """Stands in for one sensor's connection to the broker."""

    connected, connections, own_address = True, 1, "192.0.2.21"

    def __init__(self, feed):
        self.feed, self.sizes = feed, []

    def listen(self, _topic, receive):
        self._receive = receive

    def publish(self, topic, message):
        self.sizes.append(len(message))
        if reply := self.feed.receive_note(topic, message):
            self._receive(*reply)


class Building:
    def __init__(self, folder, counted, limit_dbm=-70):
        self.folder, self.now, self.roster, self.sensors = folder, NOW, Roster(), {}
        settings = Settings().changed(history={"file": folder / "hub.db"}, filter={"min_rssi_dbm": limit_dbm})
        self.feed = SensorFeed("lab", settings, SECRET, lambda: True, self._clock, self.roster)
        with self.feed.room.store.writing() as history:
            history.add(stored_tick(time)._replace(devices=1) for time in counted)

    def _clock(self):
        return ClockReading(self.now, self.now)

    def add(self, name, devices, times, since=NOW - 1800):
        """It counts `devices` within -70 dBm, half as many within -60, and twice as many at its own limit."""
        self.roster.admit(key := SensorKey(room="lab", sensor=name), "0.4.0", since)
        settings = {"fusion": {"room": "lab", "secret": key.secret}, "mqtt": {"name": name}}
        room = counting_room(settings=settings, history=self.folder / f"{name}.db")
        above = {-128: 2 * devices, -70: devices, -60: devices / 2}
        own = {"devices": 2 * devices, "devices_low": devices, "devices_high": 3 * devices, "occupied": True}
        with room.store.writing() as history:
            history.add(
                stored_tick(at)._replace(**own, devices_above=above, probing_above=above) for at in times
            )
        self.sensors[name] = Sharing(room, Link(self.feed), lambda: self.now)
        return self.sensors[name]

    def run(self, seconds):
        """Gives the hub's ticks that were filled in."""
        for _ in range(seconds):
            self.now += 1
            for sensor in self.sensors.values():
                sensor.send_note_if_due()
                sensor.send_past_if_wanted()
            self.feed.fill_gaps()
        return {tick.time: tick for tick in self.ticks() if FILLED_IN in tick.warnings}

    def ticks(self):
        with self.feed.room.store.reading() as history:
            return history.ticks()


def every(start, end):
    return range(start, end, 30)


@pytest.fixture
def building(tmp_path):
    """Its hub was down for ten minutes."""
    return Building(tmp_path, [*every(NOW - 1800, CUT), *every(BACK, NOW)])


def test_ten_minutes_are_filled_at_the_rooms_limit_and_marked(building):
    building.add("door", 8, every(NOW - 3600, NOW))
    filled = building.run(15)
    assert list(filled) == list(every(CUT, BACK))
    assert {
        (tick.devices_low, tick.devices, tick.devices_high, tick.occupied) for tick in filled.values()
    } == {(4, 8, 12, True)}
    assert {later.time - earlier.time for earlier, later in pairwise(building.ticks())} == {30}
    assert {tick.devices for tick in building.ticks() if tick.time not in filled} == {1}


def test_the_rooms_calibration_gives_them_people_and_reports_doubt_them(building):
    building.add("door", 8, every(NOW - 3600, NOW))
    building.run(15)
    room = building.feed.room
    calibration = Calibration(format_version=2, devices=(0, 10), people=(0, 5))
    with room.store.reading() as history:
        series = history.series([(CUT, BACK)], HeldCalibration.of(calibration, room.settings), False)
    assert (set(series.counts["people"]), set(series.in_doubt)) == ({4}, {True})


def test_a_day_that_was_packed_for_reports_takes_them_too(tmp_path):
    cut, back = CUT - DAY_SECONDS, BACK - DAY_SECONDS
    building = Building(tmp_path, [cut - 30, back, NOW - 30])
    with (store := building.feed.room.store).writing() as history:
        history.pack_days()
    building.add("door", 8, every(cut, back), since=cut)
    building.run(15)
    with store.reading() as history:
        assert list(history.series([(cut, back)], None, False).counts["devices"]) == [8] * 20


def test_a_limit_between_two_stored_ones(tmp_path):
    building = Building(tmp_path, [CUT - 30, BACK], limit_dbm=-65)
    building.add("door", 8, every(CUT, NOW))
    assert {tick.devices for tick in building.run(15).values()} == {6}


def test_of_several_sensors_the_highest_count_is_taken_also_from_one_that_reconnects_later(building):
    building.add("door", 8, every(NOW - 3600, NOW))
    (desk := building.add("desk", 11, every(CUT + 300, NOW)))._broker.connected = False
    assert building.run(10) == {}
    desk._broker.connected = True
    assert [tick.devices for tick in building.run(20).values()] == [8] * 10 + [11] * 10


def test_a_dead_sensor_holds_nothing_up_and_adds_what_it_has_when_it_is_back(building):
    building.add("door", 8, every(CUT + 300, NOW))
    (desk := building.add("desk", 11, every(NOW - 3600, NOW)))._broker.connected = False
    assert list(building.run(40)) == list(every(CUT + 300, BACK))
    desk._broker.connected = True
    assert [tick.devices for tick in building.run(30).values()] == [11] * 10 + [8] * 10


def test_counts_from_before_a_sensor_came_to_the_room_are_not_taken(building):
    building.add("door", 8, ())
    building.add("moved", 11, every(NOW - 3600, NOW), since=CUT + 300)
    assert list(building.run(30)) == list(every(CUT + 300, BACK))


def test_a_week_in_which_the_sensor_was_off_too_does_not_delay_the_rest(tmp_path):
    building = Building(tmp_path, [NOW - 2 * LONGEST_SECONDS, BACK])
    old, recent = every(NOW - LONGEST_SECONDS - 900, NOW - LONGEST_SECONDS), every(BACK - 7200, BACK)
    building.add("door", 8, [*old, *recent], since=0)
    assert list(building.run(40)) == list(recent)


def test_sensors_with_keys_of_their_own_make_the_tokens_of_one_with_the_sites_secret(building):
    tokenizers = [building.add(name, 0, ()).tokenizer for name in ("door", "desk")]
    before = [tokenizer.token(b"phone") for tokenizer in tokenizers]
    building.run(1)
    for tokenizer in tokenizers:
        tokenizer.advance(0)
    expected = RoomTokenizer(SECRET, "lab", lambda: NOW).token(b"phone")
    assert [tokenizer.token(b"phone") for tokenizer in tokenizers] == [expected] * 2
    assert [tokenizer.former_token(b"phone") for tokenizer in tokenizers] == before
