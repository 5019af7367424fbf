import re
from pathlib import Path

import service
from radios import is_up, mode
from shell import eventually, run


def test_link_down(same_process):
    before = service.faults()
    run("ip link set wlan0 down")
    eventually(lambda: service.new_faults(before))
    service.await_count()
    assert service.new_faults(before) == {"link_down": 1}


def test_a_wifi_direct_device_does_not_keep_it_from_hopping(same_process):
    added = run("iw dev wlan0 interface add direct type __p2pdev; iw dev")
    device = re.search(r"non-netdev interface\s+wdev (\w+)", added)[1]
    run(f"iw wdev {device} p2p start; ip link set wlan0 down")
    service.await_count()
    run(f"iw wdev {device} del")


def test_rfkill_is_named_once_with_its_fix(same_process):
    before = service.faults()
    (switch,) = Path("/sys/class/net/wlan0/phy80211").glob("rfkill*")
    number = switch.name.removeprefix("rfkill")
    run(f"rfkill block {number}")
    service.await_outage("blocked by rfkill")
    assert "nmcli radio wifi on" in run("! sniffd doctor")
    assert "rfkill" in service.unit("StatusText")
    run(f"rfkill unblock {number}")
    service.await_count()
    assert service.new_faults(before)["rfkill"] == 1
    assert service.journal().count("blocked by rfkill") == 1


def test_a_deleted_interface(same_process):
    before = service.faults()
    run("iw dev wlan0 del")
    eventually(lambda: service.new_faults(before))
    service.await_count()
    assert mode("wlan0") == "monitor"


def test_a_reloaded_driver(same_process, radios):
    radios.unload_driver()
    service.await_outage("plug")
    radios.load_driver()
    service.await_count()
    assert mode("wlan0") == "monitor"


def test_another_interface_that_comes_up_on_the_adapter_is_taken_down(same_process):
    before = service.faults()
    run("iw dev wlan0 interface add rival type managed addr 02:00:00:00:99:00 && ip link set rival up")
    eventually(lambda: not is_up("rival"))
    service.await_count()
    assert service.new_faults(before) == {"busy": 1}
    run("iw dev rival del")
