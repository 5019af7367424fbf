import os
import re
import signal
import subprocess
from contextlib import contextmanager

import kept
import network
import pytest
import service
from installed import RELEASED, VERSION, await_people, changed_source, has_unit_of, site_files
from shell import attempt, run

pytestmark = pytest.mark.usefixtures("stays_online", "site")


@contextmanager
def ends_as_it_began(version):
    before = site_files()
    yield
    assert site_files() == before
    await_people(version)


@contextmanager
def unknown_setting():
    before = service.SETTINGS.read_text()
    service.SETTINGS.write_text(before + "[from_the_future]\n")
    yield
    service.SETTINGS.write_text(before)


@contextmanager
def installer_after_the_switch():
    """In a process group of its own, as under a terminal."""
    command = f"exec env {service.INSTALL}"
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, shell=True, **options) as installer:
        assert any(line.startswith("Starting") for line in installer.stdout)
        yield installer


def test_a_failed_download_changes_nothing():
    pid, versions = service.unit("MainPID"), run("ls /opt/sniffd-versions")
    with ends_as_it_began(RELEASED):
        done = attempt("PIP_NO_INDEX=1 systemd/install")
    assert done.returncode == 1
    assert "Nothing was changed" in done.stdout
    assert service.unit("MainPID") == pid
    assert run("ls /opt/sniffd-versions") == versions


def test_a_version_that_does_not_start_is_taken_back(tmp_path):
    broken = changed_source(tmp_path, "sniffd/__init__.py", 'import sys\nassert "run" not in sys.argv\n')
    with ends_as_it_began(RELEASED):
        done = attempt(f"cd {broken} && {service.INSTALL}")
    assert done.returncode == 1
    assert "did not start" in done.stdout
    assert re.search(rf"{RELEASED}-\w+ is back, with the settings as they were", done.stdout)


def test_a_version_that_starts_and_cannot_count_is_taken_back_with_the_history(site, tmp_path):
    deaf = changed_source(
        tmp_path, "systemd/sniffd.service", "[Service]\nRestrictAddressFamilies=~AF_PACKET\n"
    )
    with ends_as_it_began(RELEASED):
        done = attempt(f"cd {deaf} && {service.INSTALL}")
    assert done.returncode == 1
    assert "counted before, and now does not" in done.stdout
    site.count_heads()


def test_settings_that_the_new_version_refuses_stop_the_upgrade_before_the_switch():
    pid = service.unit("MainPID")
    with unknown_setting(), ends_as_it_began(RELEASED):
        done = attempt(service.INSTALL)
    assert done.returncode == 1
    assert "unknown setting from_the_future" in done.stdout
    assert service.unit("MainPID") == pid


def test_an_interrupted_upgrade_is_taken_back():
    with ends_as_it_began(RELEASED), installer_after_the_switch() as installer:
        assert "another install" in attempt("systemd/rollback").stdout
        os.killpg(installer.pid, signal.SIGINT)
        assert installer.wait() == 1


def test_an_upgrade_outlives_its_terminal_and_keeps_the_settings_the_history_and_the_login(site):
    before = service.SETTINGS.read_text()
    with installer_after_the_switch() as installer:
        installer.stdout.close()
        os.killpg(installer.pid, signal.SIGHUP)
        assert installer.wait() == 0
    site.note_upgrade()
    await_people(VERSION)
    assert service.SETTINGS.read_text() == before.replace('= "wlan1"', f'= "{network.ADAPTER_MAC}"')
    site.count_heads()
    assert f"sniffd {VERSION}" in run("sniffd doctor")
    assert len(run("ls -d /opt/sniffd-versions/[0-9]*").split()) == 2


def test_a_rollback_is_refused_while_the_earlier_version_cannot_use_the_settings():
    with unknown_setting(), ends_as_it_began(VERSION):
        done = attempt("systemd/rollback")
    assert done.returncode == 1
    assert re.search(rf"{RELEASED}-\w+ cannot use the settings: .*from_the_future", done.stdout)


def test_a_rollback_puts_back_the_files_from_before_the_upgrade_and_says_so(site):
    code = re.search(r"Code +(\S+)", run("sniffd code"))[1]
    kept.ask(9802, "/first-password", {"code": code, "name": "owner", "password": "plenty of words"})
    said = run("systemd/rollback")
    assert ("history.db.format-3" in said, "accounts and passwords" in said) == (True, True)
    assert has_unit_of("/root/released")
    await_people(RELEASED)
    assert run("sniffd --version") == f"sniffd {RELEASED}"
    assert service.get("/metrics", with_token=False)[0] == 401
    with site.gone_back():
        site.count_heads()


def test_a_second_rollback_goes_forward_and_loses_nothing(site):
    run("systemd/rollback")
    assert has_unit_of(".")
    await_people(VERSION)
    site.count_heads()
    kept.ask(9802, "/sign-in", {"name": "owner", "password": "plenty of words"})
