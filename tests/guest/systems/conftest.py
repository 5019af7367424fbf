"""One site's life, in order: it runs the last release, is upgraded, and is removed. Then another begins."""

import kept
import network
import pytest
import service
from installed import RELEASED, await_people
from shell import attempt, run


@pytest.fixture(scope="session")
def radios():
    return network.Network()


@pytest.fixture(scope="session")
def site(radios):
    """The last release, from its own installer. It has a calibration, a login, and "wlan1" as adapter."""
    run("tar -xf /exchange/released.tar -C /root")
    install = service.INSTALL.replace("/srv/wheels", "/exchange/released-wheels")
    run(f"cd /root/released && {install} --listen 0.0.0.0:9802")
    kept.PASSWORD_FILE.write_text(kept.PASSWORD)
    service.change_setting("username", f'"{kept.USERNAME}"')
    service.change_setting("password_file", f'"{kept.PASSWORD_FILE}"')
    service.change_setting("interface", '"wlan1"')
    service.change_setting("interval_seconds", 10)
    run(f"sed -n '/^.calibration/,$p' tests/stored/calibration-v1.toml >>{service.SETTINGS}")
    run("systemctl restart sniffd")
    await_people(RELEASED)
    room = kept.KeptRoom()
    room.count_heads()
    return room


@pytest.fixture
def stays_online(radios):
    before = network.interruptions()
    yield
    assert network.is_online()
    assert network.interruptions() == before


def pytest_exception_interact(report):
    state = attempt("journalctl --lines 80 --output short-monotonic; iw dev; ip address; nmcli device").stdout
    report.sections.append(("the guest", state))
