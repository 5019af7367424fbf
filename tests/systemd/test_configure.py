"""What the installer writes into a site's settings. It runs from a copy whose paths lead into a folder."""

import os
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack, suppress

import pytest

from sniffd.daemon.site import Site
from sniffd.settings.loading import load_settings
from tests.support.installer import copy_installer
from tests.support.program import needs

pytestmark = needs("ip", "hostname")


@pytest.fixture
def configure(tmp_path):
    copy = copy_installer(tmp_path)

    def run(*flags, service="sniffd"):
        """Gives the output and the settings."""
        command = [sys.executable, copy / "configure.py", service, *flags]
        environment = os.environ | {"SNIFFD_CAPTURE_MANAGE": "false"}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        settings = tmp_path / ("sniffd.toml" if service == "sniffd" else "fuser.toml")
        return done.stdout, tomllib.loads(settings.read_text())

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_new_site_is_opened_with_https_and_a_token_and_a_second_run_changes_nothing(configure, tmp_path):
    said, settings = configure("--set-up")
    assert said.startswith("The page is open to the network, with HTTPS.")
    assert len(said.splitlines()) == 1
    assert settings["http"].keys() == {"listen", "cert_file", "key_file", "token_file"}
    assert settings["http"]["listen"] == "0.0.0.0:9802"
    assert settings["history"] == {"file": "/var/lib/sniffd/history.db"}
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("sensor-key.pem", "token")] == [0o640] * 2
    before = contents(tmp_path)
    assert "scrape" not in configure("--set-up")[0]
    assert contents(tmp_path) == before


def test_each_new_sensor_gets_a_name_of_its_own_which_the_page_can_change(configure, tmp_path):
    names = set()
    for _ in range(2):
        (path := tmp_path / "sniffd.toml").unlink(missing_ok=True)
        configure()
        names.add(load_settings(path).mqtt.name)
    assert len(names) == 2
    site = Site.load(path, {"state.folder": tmp_path / "state"})
    site.change({"mqtt.name": "door"})
    assert site.settings.mqtt.name == "door"


def test_listen_chooses_a_new_sites_address_and_prints_its_job(configure):
    said, settings = configure("--set-up", "--listen=127.0.0.1:9900")
    assert settings["http"]["listen"] == "127.0.0.1:9900"
    for words in ("open to this machine only", 'targets: ["127.0.0.1:9900"]', "scheme: https"):
        assert words in said


def test_an_upgrade_writes_nothing(configure, tmp_path):
    (tmp_path / "sniffd.toml").write_text('[room]\nname = "Lab"\n')
    before = contents(tmp_path)
    configure()
    assert contents(tmp_path) == before


def test_setting_up_a_site_that_exists_keeps_its_port_and_says_what_its_job_needs(configure, tmp_path):
    (tmp_path / "sniffd.toml").write_text('[http]\nlisten = "127.0.0.1:9900"\n[history]\nfile = ""\n')
    said, settings = configure("--set-up")
    assert (settings["http"]["listen"], settings["history"]["file"]) == ("0.0.0.0:9900", "")
    assert "A scrape now needs HTTPS and a token" in said
    assert "credentials_file" in said


def test_a_sites_own_certificate_and_login_stay(configure, tmp_path):
    http = {"cert_file": "a.pem", "key_file": "a.pem", "username": "staff", "password_file": "password"}
    (tmp_path / "sniffd.toml").write_text("".join(f'http.{key} = "{value}"\n' for key, value in http.items()))
    said, settings = configure("--set-up")
    assert settings["http"] == http | {"listen": "0.0.0.0:9802"}
    assert "scrape" not in said


def test_a_new_hubs_broker_leaves_a_port_that_is_taken(configure, tmp_path):
    with ExitStack() as held:
        with suppress(OSError):  # then it is taken already
            held.enter_context(socket.create_server(("127.0.0.1", 8883)))
        _, settings = configure("--set-up", service="sniffd-fuse")
    mqtt = settings["mqtt"]
    assert mqtt["port"] > 8883
    assert f"\nlistener {mqtt['port']}\n" in (tmp_path / "broker.conf").read_text()
    assert (mqtt["host"], mqtt["tls"], settings["http"]["listen"]) == ("127.0.0.1", True, "0.0.0.0:9803")
    assert settings["fusion"] == {"secret_file": str(tmp_path / "site-secret")}
    assert (tmp_path / "broker-key.pem").stat().st_mode & 0o777 == 0o600


def test_a_hub_that_has_a_broker_gets_no_other(configure, tmp_path):
    (tmp_path / "fuser.toml").write_text('[mqtt]\nhost = "127.0.0.1"\n')
    assert configure("--set-up", service="sniffd-fuse")[1]["mqtt"] == {"host": "127.0.0.1"}
    assert not list(tmp_path.glob("broker*"))
