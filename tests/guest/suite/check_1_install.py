import re
from pathlib import Path

import service
from radios import is_up, link, mode, network_manager_has
from shell import attempt, eventually, run


def test_a_32_bit_system_is_refused_with_the_reason(tmp_path):
    (tmp_path / "getconf").write_text("#!/bin/sh\necho 32\n")
    done = attempt(f"chmod +x {tmp_path}/getconf; PATH={tmp_path}:$PATH {service.INSTALL}")
    assert done.returncode == 1
    assert "32-bit" in done.stdout
    assert "wheels" in done.stdout
    assert not service.SETTINGS.exists()


def test_it_picks_the_free_adapter(installation):
    assert "sniffd listens on wlan0" in installation.first_output
    assert f'interface = "{link("wlan0", "phy80211/macaddress")}"' in installation.edited_settings
    eventually(lambda: not network_manager_has("wlan0"))
    assert run("systemctl is-enabled sniffd") == "enabled"


def test_a_new_site_is_opened_with_https_and_ends_with_its_address_and_a_code(installation):
    assert "open to the network, with HTTPS" in installation.first_output
    assert re.search(r"Open +https://192.0.2.2:9802/\nCode +\S+", installation.first_output)
    assert installation.first_statuses == (200, 401)


def test_the_adapter_gets_a_name_that_holds_and_the_uplink_keeps_its_own(installation):
    assert "wlan0 is called sniff-wlan0" in installation.first_output
    adapter, uplink = (link(name, "phy80211/macaddress") for name in ("wlan0", "wlan1"))
    named = re.findall(r"(?ms)^PermanentMACAddress=(\S+).*?^Name=(\S+)", installation.link_files)
    assert named == [(adapter, "sniff-wlan0"), (uplink, "wlan1")]


def test_the_service_can_write_in_its_state_directory(counting):
    as_the_service = f"nsenter --mount --target {service.unit('MainPID')} setpriv --reuid sniffd"
    run(f"{as_the_service} touch /var/lib/sniffd/file")
    assert run("stat --format '%a %U' /var/lib/sniffd") == "750 sniffd"


def test_an_upgrade_keeps_the_settings(installation):
    lines = zip(
        installation.edited_settings.splitlines(), service.SETTINGS.read_text().splitlines(), strict=True
    )
    changed = [after for before, after in lines if before != after]
    assert changed == ['listen = "0.0.0.0:9802"', f'token_file = "{service.TOKEN}"']


def test_a_port_opened_to_the_network_gets_a_token(installation, counting):
    assert 'targets: ["192.0.2.2:9802"]' in installation.upgrade_output
    assert "credentials_file" in installation.upgrade_output
    assert service.TOKEN.read_text().strip() not in installation.upgrade_output
    assert run(f"stat --format '%a %G' {service.TOKEN}") == "640 sniffd"
    assert service.get("/metrics", with_token=False)[0] == 401


def test_the_service_is_not_root_and_has_two_capabilities(counting):
    lines = Path("/proc", service.unit("MainPID"), "status").read_text().splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    assert "0" not in status["Uid"]
    net_admin_and_net_raw = 1 << 12 | 1 << 13
    assert int(status["CapEff"][0], 16) == int(status["CapBnd"][0], 16) == net_admin_and_net_raw


def test_the_machines_own_connection_is_left_alone(counting):
    assert (mode("wlan1"), is_up("wlan1"), link("wlan1", "ifalias")) == ("managed", True, "")


def test_the_installer_does_not_release_the_machines_own_connection(installation):
    before = service.SETTINGS.read_text()
    done = attempt(f"{service.INSTALL} --interface wlan1")
    assert done.returncode == 1
    assert "wlan1 carries this machine's connection" in done.stdout
    assert service.SETTINGS.read_text() == before
