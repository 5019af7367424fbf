"""A long replay on several cores."""

import json
import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from sniffd.capture.files import read_capture
from sniffd.counting.replay.ticks import replay
from sniffd.counting.replay.workers import NO_READING_AHEAD
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.settings import Settings
from tests.support.frames import START, pcap_bytes
from tests.support.program import SNIFFD, eventually, replay_ticks, sniffd


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("workers") / "room.pcap"
    path.write_bytes(pcap_bytes(steady_crowd(5, START, 3 * 3600)[0]))
    return path


@pytest.fixture(scope="module")
def ticks(capture):
    return replay_ticks(capture, "--workers", 1)


@pytest.mark.parametrize("workers", [NO_READING_AHEAD, 2])
def test_any_number_of_workers_gives_the_ticks_of_one(capture, ticks, workers, monkeypatch):
    monkeypatch.setattr("sniffd.counting.replay.workers._BURSTS_BEFORE_WORKERS", 0)
    counted = replay([[read_capture(capture)]], Settings(), workers)
    assert [json.loads(json.dumps(vars(tick))) for tick in counted] == ticks


def test_the_ticks_before_a_damaged_record_come_out(capture, ticks, tmp_path):
    (damaged := tmp_path / "damaged.pcap").write_bytes(capture.read_bytes() + b"\xff" * 16)
    done = sniffd("replay", damaged, "--format", "jsonl", "--workers", 2)
    printed = list(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, printed) == (1, ticks[: len(printed)])
    assert len(printed) > len(ticks) - 5


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill -9"])
def test_stopping_leaves_no_worker_and_no_traceback(capture, stop, monkeypatch):
    monkeypatch.setenv("SNIFFD_WINDOW_INTERVAL_SECONDS", "1")
    command = [*SNIFFD, "replay", capture, "--format", "jsonl", "--workers", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background job ignores Ctrl-C, and so would what it starts.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, **pipes, start_new_session=True, preexec_fn=heed_ctrl_c) as process:
        while (
            len(children := Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()) < 3
        ):
            assert process.stdout.readline()
        for _ in range(300):
            assert process.stdout.readline()
        if stop == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        errors = process.communicate()[1]
    assert b"Traceback" not in errors
    assert process.returncode == (130 if stop == "Ctrl-C" else -signal.SIGKILL)
    eventually(lambda: not any(map(is_running, children)))
