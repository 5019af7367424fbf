"""No output holds an address or an SSID."""

import json

import pytest

from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode
from tests.support.frames import pcap_bytes
from tests.support.leaks import distinctive_frames, leaks
from tests.support.program import FIXTURES, eventually, sniffd

FRAMES = distinctive_frames()
PROBE = decode(FRAMES[0])


@pytest.fixture
def capture(tmp_path):
    """It has malformed frames, a step back and a cut, so that every warning is given."""
    path = tmp_path / "room.pcap"
    path.write_bytes(pcap_bytes([*FRAMES, *FRAMES[:30]])[:-5])
    return path


@pytest.mark.parametrize(
    "output",
    [
        PROBE.address.hex("-").upper(),
        PROBE.address.hex(".", 2),
        f"device {int.from_bytes(PROBE.address)}",
        repr(PROBE.address),
        json.dumps(PROBE.ssid.decode()),
        FRAMES[0].data,
    ],
)
def test_the_search_finds_what_it_looks_for(output):
    assert leaks(output, FRAMES)


@pytest.mark.parametrize("form", ["table", "csv", "jsonl", "openmetrics"])
def test_a_replay(capture, form):
    done = sniffd("--verbose", "replay", capture, "--format", form, text=False)
    assert (done.returncode, done.stderr.count(b"warning")) == (0, 2)
    assert leaks(done.stdout + done.stderr, FRAMES) == []


def test_a_plot(capture, tmp_path):
    sniffd("replay", capture, "--plot", tmp_path / "room.svg", check=True)
    assert leaks((tmp_path / "room.svg").read_bytes(), FRAMES) == []


def test_a_history(capture, tmp_path):
    sniffd("replay", capture, "--history", tmp_path / "room.db", check=True)
    assert leaks((tmp_path / "room.db").read_bytes(), FRAMES) == []


def served_and_logged(capture, start_daemon):
    daemon = start_daemon("--verbose", "replay", capture, "--speed", 1000)
    eventually(lambda: "has ended" in daemon.log)
    paths = ("/", "/status.json", "/chart.json", "/report.html", "/metrics", "/healthz", "/absent")
    answers = [daemon.get(path)[1] for path in paths]
    assert all(answers)
    daemon.stop()
    return "".join([*answers, daemon.log])


def test_a_served_replay(capture, start_daemon):
    assert leaks(served_and_logged(capture, start_daemon), FRAMES) == []


@pytest.mark.parametrize("name", ["crowd.pcap.gz", "hwsim.pcap"])
def test_a_served_fixture(name, start_daemon):
    assert leaks(served_and_logged(FIXTURES / name, start_daemon), list(read_capture(FIXTURES / name))) == []


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        pytest.param(PROBE.address + FRAMES[0].data, "", id="no capture"),
        pytest.param(pcap_bytes(FRAMES) + FRAMES[0].data[16:], "", id="damaged capture"),
        pytest.param(b"", f'[filter]\nignore = ["{PROBE.address.hex(":")}:zz"]', id="wrong address"),
        pytest.param(b"", f"[filter]\nignore = [{PROBE.address.hex(':')}]", id="address without quotes"),
    ],
)
def test_an_error_message(content, settings, tmp_path):
    (tmp_path / "room.pcap").write_bytes(content)
    (tmp_path / "site.toml").write_text(settings)
    done = sniffd("--verbose", "replay", "room.pcap", "--config", "site.toml", cwd=tmp_path, text=False)
    assert done.returncode == 1
    assert leaks(done.stdout + done.stderr, FRAMES) == []
