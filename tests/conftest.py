import os
import shutil

import pytest
from hypothesis import settings

from tests.support.https import INSTALLED_HTTP_TOML
from tests.support.missing import advice
from tests.support.mosquitto import Mosquitto
from tests.support.owner import Visitor
from tests.support.program import PUBLIC_DATA, Daemon, eventually
from tests.support.tap import Tap, own_network

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Long files and those that wait start first, so that both cores are busy to the end."""
    longest = "test_train.py", "test_command.py", "test_hub.py", "test_status_page.py"
    items.sort(key=lambda item: (item.path.name not in longest, "web" not in item.path.parts))


def pytest_unconfigure(config):
    """Comes after pytest's own last line."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal and (skipped := terminal.stats.get("skipped")):
        terminal.write_line(advice([report.longrepr[2].removeprefix("Skipped: ") for report in skipped]))


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for variable in list(os.environ):
        if variable.startswith("SNIFFD_"):
            monkeypatch.delenv(variable)


@pytest.fixture(scope="session")
def public_data():
    if not (PUBLIC_DATA / "brno").is_dir():
        pytest.skip("set PUBLIC_CAPTURES to a folder of the public captures")
    return PUBLIC_DATA


@pytest.fixture
def start_daemon(tmp_path):
    """Starts `sniffd ARGUMENTS --listen <a free port>`, and stops it after the test."""
    started = []

    def start(*arguments, prefix=(), patch=None):
        started.append(Daemon(arguments, tmp_path / f"daemon{len(started)}.log", prefix, patch))
        return started[-1]

    yield start
    for daemon in started:
        daemon.process.kill()
        daemon.process.wait()


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def network():
    if not shutil.which("ip"):
        pytest.skip("needs ip")
    with own_network():
        yield


@pytest.fixture
def tap(network):
    tap = Tap()
    yield tap
    tap.unplug()


@pytest.fixture
def settings_file(tmp_path):
    path = tmp_path / "sniffd.toml"
    path.write_text('[capture]\ninterface = "mon0"\nmanage = false\n[window]\ninterval_seconds = 1\n')
    return path


@pytest.fixture
def new_site(settings_file, tmp_path):
    """Settings as the installer leaves them. Returns the state folder."""
    settings_file.write_text(
        f'{INSTALLED_HTTP_TOML}[state]\nfolder = "{tmp_path}/state"\n'
        f'[history]\nfile = "{tmp_path}/history.db"\n{settings_file.read_text()}'
    )
    return tmp_path / "state"


@pytest.fixture
def owner(tap, new_site, settings_file, start_daemon):
    """Signed in to `sniffd run` on the tap device."""
    return Visitor.as_owner(start_daemon("run", "--config", settings_file), new_site)


@pytest.fixture
def start_live(tap, settings_file, start_daemon):
    """Starts `sniffd run` on the tap device, and waits until it listens."""

    def start(prefix=()):
        daemon = start_daemon("--verbose", "run", "--config", settings_file, prefix=prefix)
        eventually(lambda: daemon.metrics().get("sniffd_capture_up"))
        return daemon

    return start
