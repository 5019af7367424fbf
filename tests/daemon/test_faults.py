"""Each fault leaves the daemon counting, or stops it cleanly."""

import json
import socket
from contextlib import ExitStack

import pytest

from sniffd.web.server import MAX_CONNECTIONS
from tests.support.live_daemon import await_metric, patched, probes
from tests.support.program import eventually


def before_each_estimate(statement):
    return patched(f"""
        import sys, time
        from sniffd.counting.pipeline import Pipeline
        count = Pipeline.count
        def faulty(self, pending, fit):
            {statement}
            return count(self, pending, fit)
        Pipeline.count = faulty
    """)


@pytest.fixture
def notifications(tmp_path, monkeypatch):
    """Stands in for systemd; each call gives the next message."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(name := f"\0{tmp_path.name}")
        channel.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + name[1:])
        monkeypatch.setenv("WATCHDOG_USEC", "2000000")
        yield lambda: channel.recv(4096).decode()


def test_estimates_that_raise_are_logged_once_and_the_next_one_counts(tap, start_live):
    daemon = start_live(
        before_each_estimate("if pending.probes_total == 1: raise ArithmeticError('on purpose')")
    )
    tap.send(*probes(1))
    eventually(lambda: daemon.metrics()["sniffd_estimate_failures_total"] >= 2)
    tap.send(*probes(1, first=2))
    await_metric(daemon, "window_addresses", 2)
    assert daemon.log.count("ArithmeticError: on purpose") == 1


def test_a_signal_in_mid_estimate_stops_it_cleanly(start_live):
    daemon = start_live(
        before_each_estimate("print('busy', file=sys.stderr); all(now for now in iter(time.time, 0))")
    )
    eventually(lambda: "busy" in daemon.log)
    assert daemon.stop() == 0
    assert "Traceback" not in daemon.log


def test_a_capture_thread_that_fails_stops_the_daemon_aloud(tap, start_live):
    daemon = start_live(
        patched("from sniffd.counting.pipeline import Pipeline; Pipeline.ingest = lambda *_: 1 / 0")
    )
    tap.send(*probes(1))
    assert daemon.process.wait(60) == 1
    assert "ZeroDivisionError" in daemon.log
    assert daemon.log.endswith("stopping, because the capture 1 thread failed\n")


def test_stalled_scrapers_hold_up_neither_counting_nor_stopping(tap, start_live):
    daemon = start_live()
    with ExitStack() as stalled:
        for _ in range(2 * MAX_CONNECTIONS):
            stalled.enter_context(socket.create_connection(("127.0.0.1", daemon.port))).sendall(b"GET /met")
        tap.send(*probes(5))
        await_metric(daemon, "window_addresses", 5)
        assert daemon.stop() == 0


def test_a_full_disk_loses_only_the_log(tap, start_live):
    daemon = start_live(["sh", "-c", 'exec "$@" >/dev/full 2>/dev/full', "sh"])
    tap.unplug()
    await_metric(daemon, "capture_up", 0)
    tap.plug_in()
    await_metric(daemon, "capture_up", 1)
    tap.send(*probes(5))
    await_metric(daemon, "window_addresses", 5)
    assert daemon.stop() == 0


@pytest.mark.parametrize(
    ("thread", "method"), [("estimation", "count"), ("capture 1", "ingest")], ids=["estimation", "capture"]
)
def test_the_watchdog_starves_when_a_thread_hangs(network, notifications, tap, start_live, thread, method):
    start_live(
        patched(f"""
            import time
            from sniffd.daemon.systemd import Heartbeat
            from sniffd.counting.pipeline import Pipeline
            start, work = Heartbeat.__init__, Pipeline.{method}
            Heartbeat.__init__ = lambda self, _: start(self, 3)
            def hanging(self, *arguments):
                time.sleep(600 if self.totals.probes or "{method}" == "ingest" else 0)
                return work(self, *arguments)
            Pipeline.{method} = hanging
        """)
    )
    assert notifications().startswith("READY=1")
    eventually(lambda: notifications() == "WATCHDOG=1\nSTATUS=counting")
    tap.send(*probes(1))
    message = eventually(
        lambda: "no progress" in (message := notifications()) and thread in message and message
    )
    assert "WATCHDOG" not in message


def test_a_log_that_nobody_reads_holds_up_neither_capture_nor_stopping(tap, start_live):
    daemon = start_live(
        patched("""
            import fcntl, os
            unread, pipe = os.pipe()
            os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
            os.dup2(pipe, 2)
        """)
    )
    tap.unplug()
    await_metric(daemon, "capture_up", 0)
    tap.plug_in()
    await_metric(daemon, "capture_up", 1)
    tap.send(*probes(5))
    await_metric(daemon, "window_addresses", 5)
    assert daemon.stop() == 0


def test_a_stalled_capture_is_not_up(tap, start_live, tmp_path):
    daemon = start_live(
        patched(f"""
            import os, time, sniffd.capture.radio.health
            from sniffd.capture.radio.base import Radio
            sniffd.capture.radio.health.STALLED_SECONDS = 3
            def maintain(*_):
                while os.path.exists("{tmp_path}/stall"):
                    time.sleep(0.1)
                return 1
            Radio.maintain = maintain
        """)
    )
    await_metric(daemon, "devices", 0)
    (tmp_path / "stall").touch()
    await_metric(daemon, "capture_up", 0)
    assert "sniffd_devices" not in daemon.metrics()
    assert daemon.get("/healthz")[1].startswith("capture has stalled")
    (tmp_path / "stall").unlink()
    await_metric(daemon, "capture_up", 1)
    tap.send(*probes(5))
    await_metric(daemon, "window_addresses", 5)
    assert "stalled for" in daemon.log


def test_a_lost_count_is_absent_and_every_output_says_why(tap, start_live):
    daemon = start_live()
    tap.send(*(frame[:30] for frame in probes(20)))
    await_metric(daemon, 'estimate_warning{reason="frames_unreadable"}', 1)
    assert daemon.metrics()["sniffd_capture_up"] == 1
    assert "sniffd_devices" not in daemon.metrics()
    status = json.loads(daemon.get("/status.json")[1])
    assert (status["latest"], status["warnings"]) == (None, ["frames_unreadable", "partial_window"])
    assert "USB 3" in status["health"][0]["text"]
    assert daemon.get("/healthz")[0] == 503
    eventually(lambda: daemon.log.count("frames_unreadable: most probe requests") == 1)
    tap.send(*probes(100))
    await_metric(daemon, "window_addresses", 100)
