from pathlib import Path

import service
from radios import mode, network_manager_has
from shell import attempt, eventually, run


def test_the_doctor_borrows_an_adapter_from_network_manager(installation):
    run("systemctl stop sniffd; nmcli device set wlan2 managed yes")
    eventually(lambda: "disconnected" in run("nmcli --get-values GENERAL.STATE device show wlan2"))
    report = run("sniffd doctor --interface wlan2")
    assert "NetworkManager manages wlan2" in report
    assert "wlan2 hears" in report
    assert mode("wlan2") == "managed"
    assert network_manager_has("wlan2")


def test_uninstalling_keeps_the_settings_unless_told_otherwise(installation):
    run("systemd/uninstall")
    assert attempt("systemctl cat sniffd").returncode != 0
    left = run("find /etc /opt /usr/local /var/lib -name '*sniffd*' -prune").split()
    assert left == ["/etc/sniffd", "/var/lib/sniffd"]
    assert service.SETTINGS.exists()
    eventually(lambda: network_manager_has("wlan0"))
    run("systemd/uninstall --purge")
    assert not service.SETTINGS.parent.exists()
    assert not Path("/var/lib/sniffd").exists()
    assert attempt("id sniffd").returncode != 0
