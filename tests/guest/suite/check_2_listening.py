import struct
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import service
from radios import link, mode, packet_socket
from shell import eventually, run


@contextmanager
def recording(interface, path):
    stop = threading.Event()

    def record():
        with packet_socket(interface) as packets, path.open("wb") as file:
            file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 127))
            while not stop.is_set():
                frame, now = packets.recv(4096), time.time_ns() // 1000
                file.write(struct.pack("<4I", *divmod(now, 10**6), len(frame), len(frame)) + frame)

    recorder = threading.Thread(target=record, daemon=True)
    recorder.start()
    yield
    stop.set()
    recorder.join()


def test_monitor_mode_is_entered(counting):
    assert mode("wlan0") == "monitor"


def test_hopping_hears_three_channels_and_the_count_reaches_the_metrics(counting):
    now = service.await_count(phones=1 + 2 + 4)
    assert now["devices"] > 0
    for mhz in (2412, 2437, 2462):
        assert now[f'radio_listening_seconds_total{{frequency_mhz="{mhz}"}}'] > 0
    assert not any(service.faults().values())
    assert not any(total for series, total in now.items() if series.startswith("frames_dropped_total"))
    assert service.get("/healthz") == (200, "ok\n")
    eventually(lambda: service.unit("StatusText") == "counting")


def test_the_kernels_own_probe_requests_are_heard(counting, radios):
    """It also shows that a frame from sniffd would be noticed, and records the fixture hwsim.pcap."""

    def heard():
        radios.scan_with_the_spare()
        return service.metrics().get("window_addresses") == service.PHONES + 1

    with recording("wlan0", Path("/exchange/hwsim.pcap")):
        eventually(heard)
        service.await_count()
    assert len(set(radios.strange_frames)) == 1
    radios.strange_frames.clear()


def test_the_doctor_does_not_disturb_the_service(same_process):
    before, index = service.faults(), link("wlan0", "ifindex")
    report = run("sniffd doctor")
    for words in ("driver mac80211_hwsim, monitor mode", "5 GHz: 36 40", "country is DE", "wlan0 hears"):
        assert words in report
    assert "sniffd is running" in report
    assert "the memory controller is on" in report
    assert (mode("wlan0"), link("wlan0", "ifindex")) == ("monitor", index)
    assert service.new_faults(before) == {}


def test_a_step_of_the_clock_changes_nothing(same_process):
    before = service.faults()
    for step in ("+400 days", "-400 days"):
        estimates = service.metrics()["estimates_total"]
        run(f"date --set '{step}'")

        def counted_twice_more(now, estimates=estimates):
            assert now["window_addresses"] == service.PHONES
            assert now["window_listened_seconds"] == service.WINDOW_SECONDS
            return now["estimates_total"] >= estimates + 2

        service.await_metrics(counted_twice_more)
    assert service.new_faults(before) == {}
