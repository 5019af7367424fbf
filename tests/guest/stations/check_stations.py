"""Real hostapd and wpa_supplicant on virtual radios, on a channel that sniffd has to find by itself."""

import subprocess
from pathlib import Path

import pytest
import service
from radios import link
from shell import attempt, eventually, run

ACCESS_POINT, STATIONS = "wlan1", ("wlan2", "wlan3", "wlan4")


def start_in_the_air(*command):
    return subprocess.Popen(["ip", "netns", "exec", "air", *command], stdout=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def stations():
    """For each, its wpa_supplicant."""
    run("systemctl stop NetworkManager wpa_supplicant; ip netns add air")
    run("modprobe mac80211_hwsim radios=5 && udevadm settle; iw reg set DE")
    eventually(lambda: "country DE" in run("iw reg get"))
    for interface in (ACCESS_POINT, *STATIONS):
        run(f"iw phy {link(interface, 'phy80211/name')} set netns name air")
    Path("/run/router.conf").write_text(
        f"interface={ACCESS_POINT}\nssid=site\nhw_mode=a\nchannel=36\nbeacon_int=300\nbss_load_update_period=10\n"
    )
    Path("/run/station.conf").write_text('network={\nssid="site"\nkey_mgmt=NONE\nscan_freq=5180\n}\n')
    start_in_the_air("hostapd", "/run/router.conf")
    supplicants = [
        start_in_the_air("wpa_supplicant", "-i", each, "-c", "/run/station.conf") for each in STATIONS
    ]
    for each in STATIONS:
        eventually(lambda each=each: "Connected" in run(f"ip netns exec air iw {each} link"))
        start_in_the_air("busybox", "arping", "-q", "-b", "-s", "0.0.0.0", "-I", each, "192.0.2.1")
    run(service.INSTALL)
    run("systemctl stop sniffd")
    for key, value in {"length_seconds": 40, "interval_seconds": 2, "data_frames": "true"}.items():
        service.change_setting(key, value)
    return supplicants


def test_the_doctor_finds_the_channel_that_is_missed(stations):
    report = attempt("sniffd doctor").stdout
    assert "channel 36 has an access point" in report, report
    assert "sniffd misses its stations" in report


def test_it_follows_the_access_point_and_counts_its_stations_until_one_leaves(stations):
    service.change_setting("follow_access_points", "true")
    run("systemctl start sniffd")
    service.await_metrics(lambda now: now.get('radio_listening_seconds_total{frequency_mhz="5180"}', 0) > 5)
    now = service.await_metrics(lambda now: now.get("joined_devices") == 3)
    assert (now["devices"], now["access_point_stations"]) == (3, 3)
    stations[0].terminate()
    service.await_metrics(lambda now: now.get("joined_devices") == now.get("access_point_stations") == 2)
