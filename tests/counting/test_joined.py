"""Devices that have joined a network, and one total with those that scan. All frames are made up."""

import random

import pytest

from sniffd.counting.replay.ticks import replay
from sniffd.counting.stations.data_frames import MAX_CANDIDATES, MAX_STATIONS
from sniffd.research.simulation.crowds import by_sensor, simulate_crowd
from sniffd.research.simulation.joined_phones import some_joined
from sniffd.research.simulation.propagation import Propagation
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from sniffd.settings import Settings
from tests.support.frames import (
    ACCESS_POINT,
    BODY,
    START,
    beacon_frame,
    data_frame,
    probe_frame,
    station_address,
    with_fcs,
)
from tests.support.simulated_site import Site


def settings(data_frames=True, **sections):
    return Settings.model_validate({"capture": {"data_frames": data_frames}, **sections})


def ticks(frames, **options):
    return list(replay([[sorted(frames)]], settings(**options)))


def station(address, seconds=range(1, 300, 20), **options):
    return [data_frame(second, address, **options) for second in seconds]


def stations(count):
    return [frame for number in range(count) for frame in station(number, rssi=-40 - number)]


def scanner(number, dbm, address=None):
    rng, body = random.Random(number), BODY[:12] + bytes([number]) + BODY[13:]
    return [
        probe_frame(
            second, address or rng.getrandbits(40), dbm + rng.randint(-1, 1), body, rng.randrange(4096)
        )
        for second in range(2 + number, 300, 40)
    ]


def test_with_the_setting_off_data_frames_and_beacons_change_nothing():
    probes = [*scanner(1, -50), probe_frame(300)]
    off = ticks([*probes, *stations(5), beacon_frame(9, stations=3)], data_frames=False)
    assert off == ticks(probes, data_frames=False)
    assert (off[-1].joined_devices, off[-1].joined_above, off[-1].access_point_stations) == (None, None, None)


def test_stations_are_counted_until_they_have_been_silent_for_a_window():
    counted = ticks([*stations(4), *station(9, range(1, 700, 20))])
    assert [(tick.joined_devices, tick.devices) for tick in (counted[9], counted[-1])] == [(5, 5), (1, 1)]


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param(station(7, control=0x0208), id="from an access point"),
        pytest.param(station(7, control=0x0308), id="a mesh link"),
        pytest.param(station(7, control=0x0008), id="ad hoc"),
        pytest.param(station(7, flags=0x40), id="flagged as corrupt"),
        pytest.param(station(b"\x07\1\2\3\4\5"), id="a group address"),
        pytest.param(station(7, [50]), id="heard once"),
        pytest.param(station(7, rssi=-88), id="next door"),
        pytest.param(station(b"\xaa\xbb\xcc\0\0\1"), id="ignored"),
        pytest.param([*station(7), beacon_frame(0.5, station_address(7))], id="a repeater"),
    ],
)
def test_what_is_no_station_in_the_room(frames):
    assert ticks([*station(1), *frames], filter={"ignore": ["aa:bb:cc"]})[-1].joined_devices == 1


def test_bit_errors_that_recur_invent_no_station():
    rng, true = random.Random(0), int.from_bytes(station_address(1))
    flipped = ((true ^ (rng.random() < 0.1) << rng.randrange(48)).to_bytes(6) for _ in range(6000))
    assert ticks([data_frame(n / 20, address) for n, address in enumerate(flipped)])[-1].joined_devices == 1


def with_damage(frame, rng, fcs, damaged_bytes):
    """One in five has a sender that was damaged on the air."""
    header, sent = frame.data[:15], frame.data[15:]
    heard = bytearray(with_fcs(sent) if fcs else sent)
    if rng.random() < 0.2:
        at = rng.randrange(10, 17 - damaged_bytes)
        heard[at : at + damaged_bytes] = (
            bytes([rng.randrange(4) * 2] * damaged_bytes) if fcs else rng.randbytes(1)
        )
    return frame._replace(data=header + bytes(heard))


@pytest.mark.parametrize(("fcs", "flags", "damaged_bytes"), [(True, 0x10, 2), (True, 0, 3), (False, 0, 1)])
@pytest.mark.parametrize("kind", [{}, {"control": 0x0108, "payload": bytes(80)}], ids=["null", "data"])
def test_damage_that_the_driver_does_not_flag_invents_no_station(fcs, flags, damaged_bytes, kind):
    rng = random.Random(0)
    sent = [data_frame(n / 20, n % 5, flags=flags, **kind) for n in range(6000)]
    assert ticks([with_damage(frame, rng, fcs, damaged_bytes) for frame in sent])[-1].joined_devices == 5


def test_payloads_that_were_cut_away_are_no_damage_though_the_null_frames_have_a_right_fcs():
    nulls = [
        frame._replace(data=frame.data[:15] + with_fcs(frame.data[15:])) for frame in station(1, flags=0x10)
    ]
    assert ticks([*nulls, *station(2, control=0x0108, flags=0x10)])[-1].joined_devices == 2


def test_a_beacon_with_a_wrong_fcs_is_passed_over():
    whole = beacon_frame(stations=7)
    good = whole.data[:15] + with_fcs(whole.data[15:])
    bad = beacon_frame(stations=700).data + good[-4:]
    frames = [whole._replace(time=START + n, data=data) for n, data in enumerate([good, good, bad], 1)]
    assert ticks(frames)[-1].access_point_stations == 7


def test_stations_with_consecutive_addresses_are_all_counted():
    frames = [
        frame for n in range(8) for frame in station(ACCESS_POINT[:4] + bytes([9, n]), range(20 * n, 300, 2))
    ]
    assert ticks(frames)[-1].joined_devices == 8


def test_a_station_that_probes_under_its_own_address_is_one_device():
    probes = [frame for n in range(5) for frame in scanner(n, -40 - n, station_address(n))]
    assert ticks([*stations(5), *probes])[-1].devices == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize(("offset_db", "truth"), [(0, 5), (-32, 10)])
def test_the_signal_tells_whether_those_that_scan_are_those_that_joined(offset_db, truth):
    joined = [frame for n in range(5) for frame in station(n, rssi=-25 - 6 * n)]
    probes = [frame for n in range(5) for frame in scanner(n, -25 - 6 * n + offset_db)]
    last = ticks([*joined, *probes], filter={"min_rssi_dbm": -128}, window={"steady": False})[-1]
    assert last.devices == pytest.approx(truth, abs=1.7)
    assert last.devices_low - 0.5 <= truth <= last.devices_high


@pytest.mark.parametrize("count", [MAX_STATIONS + 10, MAX_CANDIDATES + 10])
def test_a_flood_meets_a_limit_and_a_warning_and_displaces_nobody(count):
    repeats = 2 if count < MAX_CANDIDATES else 1
    flood = [data_frame(100 + n / 1000, 100 + n, -90) for n in range(count) for _ in range(repeats)]
    last = ticks([*stations(5), *flood])[-1]
    assert (last.joined_devices, "too_many_stations" in last.warnings) == (5, True)
    assert last.joined_above[-128] <= MAX_STATIONS


def test_a_television_becomes_fixed_equipment_unless_learning_is_off():
    frames, slow = station(1, range(0, 37 * 3600, 100)), {"interval_seconds": 300}
    learned, kept = (
        ticks(frames, window=slow, filter={"learn_equipment": learn})[-1] for learn in (True, False)
    )
    assert [
        (tick.joined_devices, tick.fixed_devices, tick.joined_above[-75]) for tick in (learned, kept)
    ] == [(0, 1, 1), (1, 0, 1)]


def test_access_points_counts_are_summed_with_each_radio_once():
    def network(address, **fields):
        return [beacon_frame(second, bytes.fromhex(address), **fields) for second in (1, 2)]

    def on_one_timer(address):
        return [
            beacon_frame(at, bytes.fromhex(address), stations=30, channel=11, timer_seconds=900 + at)
            for at in (1, 2)
        ]

    frames = [
        *network("001122334450", stations=7),
        *network("061122334451", stations=7),  # another name on that radio
        *network("001122334452", stations=2, channel=36),  # the same box on its other band
        *on_one_timer("0a0102030405"),
        *on_one_timer("0e0908070605"),
        *network("00aabbccddee", stations=500, rssi=-90),
        *network("00aabbccdd00"),
        beacon_frame(3, station_address(5), stations=1000),
    ]
    (tick,) = ticks(frames)
    assert (tick.access_point_stations, tick.devices) == (39, 0)


def test_a_simulated_crowd_that_has_mostly_joined_is_counted_alone_and_by_a_fuser():
    crowd = simulate_crowd(some_joined(synthetic_scans, 0.7), 40, START, 600, 2, Propagation(), 0)
    door, desk = by_sensor(crowd)
    on, off = (ticks(door, data_frames=wanted)[-1] for wanted in (True, False))
    assert off.devices < 30
    assert on.devices == pytest.approx(40, rel=0.15)
    site = Site(settings(), START)
    site.start("door", door)
    site.start("desk", desk)
    fused = site.run(604)
    assert fused.joined_devices == pytest.approx(on.joined_devices, abs=1)
    assert fused.devices == pytest.approx(40, rel=0.15)
