"""`sniffd replay` and `sniffd demo`, run as users run them."""

import csv
import gzip
import json
import os
import pty
import socket
import subprocess
from contextlib import suppress

import pytest

from sniffd.core.tick import SIGNAL_LIMITS_DBM
from tests.support.frames import START, dot11, flagged, pcap_bytes, pcapng_bytes, probe_frame
from tests.support.leaks import distinctive_frames
from tests.support.program import SNIFFD, assert_refused, eventually, needs, replay_ticks, sniffd

FRAMES = distinctive_frames()[:-1]
LISTEN = ("--listen", "127.0.0.1:0")


@pytest.fixture(autouse=True)
def _buffered_as_for_users(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "room.pcap"
    path.write_bytes(pcap_bytes(FRAMES))
    return path


@pytest.fixture(scope="module")
def ticks(capture):
    return replay_ticks(capture)


def test_json_lines_have_the_promised_fields(ticks):
    assert [tick["time"] - START for tick in ticks] == [0, 30, 60, 90, 120]
    last = ticks[-1]
    assert (last["people"], last["addresses"], last["probes_total"]) == (None, 8, 288)
    assert 0 < last["devices_low"] <= last["devices"] <= last["devices_high"]
    assert list(map(int, last["devices_above"])) == list(SIGNAL_LIMITS_DBM)


def test_csv_has_the_same_figures(capture, ticks):
    rows = list(csv.DictReader(sniffd("replay", capture, "--format", "CSV").stdout.splitlines()))
    for row, tick in zip(rows, ticks, strict=True):
        flat = dict(tick)
        for name in ("devices_above", "probing_above", "joined_above"):
            by_limit = flat.pop(name) or {}
            flat |= {f"{name}_{limit}": by_limit.get(str(limit)) for limit in SIGNAL_LIMITS_DBM}
        assert row.pop("warnings").split() == flat.pop("warnings")
        assert {name: float(cell) if cell else None for name, cell in row.items()} == flat


def test_the_table_has_the_same_figures(capture, ticks):
    done = sniffd("replay", capture)
    header, *rows = done.stdout.splitlines()
    assert (header.split()[2], len(rows), done.stderr) == ("devices", len(ticks), "")
    assert rows[-1].split()[:3] == ["2027-01-15", "08:02:00", f"{ticks[-1]['devices']:.1f}"]


def test_gzipped_pcapng_on_a_pipe_gives_the_same_ticks(ticks):
    done = sniffd("replay", "-", "--format", "jsonl", input=gzip.compress(pcapng_bytes(FRAMES)), text=False)
    assert list(map(json.loads, done.stdout.splitlines())) == ticks


@pytest.mark.parametrize("offset", ["-5400", "-1h30m", "\N{MINUS SIGN}1.5 H", "-1:30:00", "-90min"])
def test_a_time_offset_mends_a_wrong_clock(tmp_path, ticks, offset):
    (late := tmp_path / "late.pcap").write_bytes(
        pcap_bytes([frame._replace(time=frame.time + 5400) for frame in FRAMES])
    )
    assert replay_ticks(late, "--time-offset", offset) == ticks


def test_a_time_offset_can_be_for_one_sniffer(capture, tmp_path):
    others = [probe_frame(second, 99, body=b"") for second in range(5, 100, 10)]
    for name, seconds in (("right", 0), ("late", 86_400)):
        (tmp_path / name).write_bytes(pcap_bytes([one._replace(time=one.time + seconds) for one in others]))
    door = f"--sniffer=door={capture}"
    assert replay_ticks(door, f"--sniffer=desk={tmp_path}/late", "--time-offset=desk=-1d") == replay_ticks(
        door, f"--sniffer=desk={tmp_path}/right"
    )


def test_ticks_come_while_the_pipe_is_open_and_a_reader_may_leave():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SNIFFD, "replay", "-", "--format", "jsonl"], **pipes) as process:
        process.stdin.write(pcap_bytes(FRAMES))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["time"] == START
        process.stdout.close()  # as `head -1` does
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@needs("prlimit")
def test_more_files_than_the_usual_limit_on_open_ones(tmp_path, ticks):
    for number in range(100):
        (tmp_path / f"{number}.pcap").write_bytes(
            pcap_bytes(FRAMES[len(FRAMES) * number // 100 : len(FRAMES) * (number + 1) // 100])
        )
    command = [*SNIFFD, "replay", *tmp_path.iterdir(), "--format", "jsonl"]
    done = subprocess.run(["prlimit", "--nofile=64:", *command], capture_output=True, text=True)
    assert list(map(json.loads, done.stdout.splitlines())) == ticks
    assert_refused(
        subprocess.run(["prlimit", "--nofile=64", *command], capture_output=True, text=True), "mergecap"
    )


def test_a_cut_file_and_one_without_probes_are_only_warnings(tmp_path):
    beacon = probe_frame()._replace(data=flagged(0) + dot11(control=0x80))
    (path := tmp_path / "beacons.pcap").write_bytes(pcap_bytes([beacon, beacon])[:-9])
    done = sniffd("replay", path)
    assert (done.returncode, done.stdout) == (0, "")
    assert "beacons.pcap is cut off" in done.stderr
    assert "no probe requests" in done.stderr


def test_a_full_disk_is_an_error_for_results_but_not_for_logs(capture, tmp_path):
    (cut := tmp_path / "cut.pcap").write_bytes(capture.read_bytes()[:-9])
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert_refused(
            sniffd("replay", capture, capture_output=False, stdout=full, stderr=subprocess.PIPE), "No space"
        )
        done = sniffd("replay", cut, capture_output=False, stdout=subprocess.PIPE, stderr=full)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 6)


def test_progress_shows_on_a_terminal_and_stays_out_of_the_results(capture, ticks, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    command = [*SNIFFD, "replay", capture, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        assert list(map(json.loads, process.stdout)) == ticks
    assert b"Replaying" in shown
    assert b"100%" in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "FILE..."),
        (("absent.pcap",), "absent.pcap: No such file"),
        (("absent.pcap", *LISTEN), "absent.pcap: No such file"),
        (("--sniffer", "door=~absent.pcap"), "~absent.pcap: No such file"),
        (("-", "--config", "~absent.toml"), "~absent.toml: No such file"),
        (("-", "-"), "only once"),
        (("--sniffer", "door.pcap"), "NAME=FILE"),
        (("-", "--time-offset", "1h30"), "1h30m"),
        (("-", "--time-offset", "nan"), "as in 90"),
        (("-", "--time-offset", "1", "--time-offset", "2"), "give one offset"),
        (("-", "--time-offset", "door=1"), "no sensor has that name"),
        (("-", "--speed", "9"), "add --listen"),
        (("-", *LISTEN, "--speed", "0"), "--speed must be"),
        (("-", *LISTEN, "--loop"), "save the capture"),
        (("-", *LISTEN, "--format", "csv"), "leave --listen out"),
        (("-", "--listen", "9802"), "HOST:PORT"),
        (("-", "--label", "room=lab"), "--format openmetrics"),
        (("-", "--counts", "counts.csv"), "--plot"),
        (("-", "--plot", "room.gif"), ".png"),
    ],
)
def test_a_wrong_command_line_is_refused_with_the_fix(arguments, words, tmp_path):
    assert_refused(sniffd("replay", *arguments, cwd=tmp_path, input=""), words)


def test_closed_standard_streams_are_taken_for_empty_ones():
    done = subprocess.run(
        ["sh", "-c", '"$@" <&- >&-', "sh", *SNIFFD, "replay", "-"], capture_output=True, text=True
    )
    assert_refused(done, "standard input is empty")


def test_a_huge_record_is_refused_before_the_estimator_is_loaded(tmp_path):
    (tmp_path / "huge.pcap").write_bytes(pcap_bytes([]) + b"\xff" * 16)
    done = sniffd("replay", tmp_path / "huge.pcap", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "huge.pcap claims a record" in done.stderr.splitlines()[-1]
    assert "sniffd.capture.pcap" in done.stderr
    assert "scipy" not in done.stderr


def test_a_port_in_use_is_refused(capture):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        assert_refused(sniffd("replay", capture, "--listen", listen), listen, "another port")


def test_a_paced_replay_serves_the_ticks_of_one_at_full_speed(capture, ticks, start_daemon):
    daemon = start_daemon("replay", capture, "--speed", 100)
    eventually(lambda: "has ended" in daemon.log)
    report = json.loads(daemon.get("/status.json")[1])
    assert (report["latest"], report["simulated"]) == (ticks[-1], False)
    assert daemon.metrics()["sniffd_devices"] == ticks[-1]["devices"]
    assert daemon.get("/healthz") == (200, "ok\n")
    assert daemon.stop() == 0


def test_a_loop_starts_again(capture, start_daemon):
    daemon = start_daemon("replay", capture, "--speed", 1000, "--loop")
    eventually(lambda: daemon.metrics().get("sniffd_probe_requests_total", 0) > 2 * len(FRAMES))
    assert daemon.stop() == 0


def test_the_demo_counts_and_says_that_it_is_simulated(start_daemon):
    daemon = start_daemon("demo")
    eventually(lambda: daemon.metrics().get("sniffd_devices"))
    assert json.loads(daemon.get("/status.json")[1])["simulated"]
    assert "simulated" in daemon.log
    assert f"{daemon.url}/" in daemon.log
    assert daemon.stop() == 0
