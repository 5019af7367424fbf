"""The faults that take longest to recover from. They run in a guest of their own, beside the other files."""

import os
import signal

import service
from radios import is_up, link, mode
from shell import run


def test_a_deaf_radio_gets_every_remedy_and_ends_on_one_channel(same_process, radios):
    before, phy = service.faults(), link("wlan0", "phy80211/index")
    radios.set_deaf("wlan0", True)
    service.await_outage("deaf")
    tried = service.await_metrics(lambda now: now['radio_remedies_total{remedy="one_channel"}'])
    radios.set_deaf("wlan0", False)
    for remedy in ("retune", "cycle_link", "set_up_again", "other_route"):
        assert tried[f'radio_remedies_total{{remedy="{remedy}"}}'] == 1
    assert service.await_count(phones=1)["radio_adapters_on_one_channel"] == 1
    assert service.new_faults(before) == {"deaf": 1}
    assert service.journal().count("is deaf") == service.journal().count("stays on one channel") == 1
    assert (mode(f"sniffd{phy}"), mode("wlan0")) == ("monitor", "managed")


def test_a_frozen_daemon_is_restarted_and_clears_up_after_itself(installation):
    pid = service.unit("MainPID")
    os.kill(int(pid), signal.SIGSTOP)
    service.await_restart(pid)
    assert "Watchdog timeout" in service.journal()
    service.await_count()
    assert mode("wlan0") == "monitor"
    assert "sniffd" not in run("ls /sys/class/net")


def test_stopping_restores_the_adapter_even_after_kill_9(counting):
    run("systemctl stop sniffd; ip link set wlan0 down; systemctl start sniffd")
    service.await_count()
    run("systemctl stop sniffd")
    assert (mode("wlan0"), is_up("wlan0"), link("wlan0", "ifalias")) == ("managed", False, "")
    run("ip link set wlan0 up alias 'on the shelf'; systemctl start sniffd")
    service.await_count()
    pid = service.unit("MainPID")
    os.kill(int(pid), signal.SIGKILL)
    service.await_restart(pid)
    service.await_count()
    run("systemctl stop sniffd")
    assert service.unit("Result") == "success"
    assert (mode("wlan0"), is_up("wlan0"), link("wlan0", "ifalias")) == ("managed", True, "on the shelf")
