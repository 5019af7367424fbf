"""The files are numbered because they share one installation, which the last of them removes."""

from typing import NamedTuple

import pytest
import service
from radios import Radios, network_manager_has
from shell import attempt, eventually, run


class Installation(NamedTuple):
    first_output: str
    first_statuses: tuple[int, int]  # of /metrics over HTTPS, with the token and without
    edited_settings: str
    upgrade_output: str
    link_files: str


@pytest.fixture(scope="session")
def radios():
    return Radios()


@pytest.fixture(scope="session")
def installation(radios):
    eventually(lambda: network_manager_has("wlan0"))
    first_output = run(service.INSTALL)
    first_statuses = service.get("/metrics")[0], service.get("/metrics", with_token=False)[0]
    # From here on it is a site as the last release made them: on loopback, with no certificate or token.
    run(f"sed -i -E 's/^(listen|cert_file|key_file|token_file) =/#&/' {service.SETTINGS}")
    run(f"rm /etc/sniffd/*.pem {service.TOKEN}")
    service.change_setting("length_seconds", service.WINDOW_SECONDS)
    service.change_setting("interval_seconds", service.INTERVAL_SECONDS)
    edited_settings = service.SETTINGS.read_text()
    upgrade_output = run(f"{service.INSTALL} --listen 0.0.0.0:9802")
    # These tests call the radios by the kernel's names. Those in ../systems let udev rename them.
    link_files = run("cat /etc/systemd/network/*.link; rm /etc/systemd/network/*.link")
    return Installation(first_output, first_statuses, edited_settings, upgrade_output, link_files)


@pytest.fixture
def counting(installation, radios):
    """Starts from a service that counts, and holds every test to this: sniffd sends no frame."""
    service.await_metrics(lambda now: now.get("window_addresses") == service.PHONES)
    radios.strange_frames.clear()
    yield
    assert radios.strange_frames == []


@pytest.fixture
def same_process(counting):
    pid = service.unit("MainPID")
    yield
    assert service.unit("MainPID") == pid


def pytest_exception_interact(report):
    state = attempt("journalctl --lines 60 --output short-monotonic; iw dev; ip link").stdout
    report.sections.append(("the guest", state))
