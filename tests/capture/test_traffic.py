"""What the kernel hands over when data frames are read, on a real packet socket."""

from contextlib import closing

from sniffd.capture.packet_socket import TrafficSocket
from tests.support.frames import beacon_frame, data_frame, probe_frame, station_address
from tests.support.live_daemon import await_metric
from tests.support.program import eventually
from tests.support.tap import NAME

SECRET = b"the payload" * 20


def test_no_payload_leaves_the_kernel(tap):
    from_station, beacon = data_frame(control=0x0188, payload=SECRET), beacon_frame(stations=3)
    others = [
        data_frame(control=control, payload=SECRET) for control in (0x0208, 0x0308, 0x0008, 0x01D0, 0x0109)
    ]
    with closing(TrafficSocket(NAME)) as traffic:
        tap.send(*(frame.data for frame in (*others, probe_frame(), from_station, beacon)))
        assert b"payload" not in traffic._ring[:]
        received = []
        eventually(lambda: received.extend(traffic.waiting()) or len(received) >= 2)
    radio_header = from_station.data[2]
    assert [frame.data for frame in received] == [from_station.data[: radio_header + 16], beacon.data]


def test_the_daemon_counts_stations_and_what_access_points_claim(tap, monkeypatch, start_live):
    monkeypatch.setenv("SNIFFD_CAPTURE_DATA_FRAMES", "true")
    daemon = start_live()
    frames = [
        *(data_frame(address=number, payload=SECRET) for number in range(3)),
        beacon_frame(stations=7),
    ] * 2
    tap.send(*(frame.data for frame in frames))
    await_metric(daemon, "joined_devices", 3)
    await_metric(daemon, "access_point_stations", 7)
    assert (daemon.metrics()["sniffd_devices"], daemon.metrics()["sniffd_data_frames_total"]) == (3, 6)
    shown = (daemon.get("/metrics")[1] + daemon.get("/status.json")[1] + daemon.log).lower()
    assert not any(station_address(n).hex(*separator) in shown for n in range(3) for separator in ("", ":"))
