"""An hour of `sniffd run` with little processor and memory, on a simulated crowd and history.

    sudo .venv/bin/python -m benchmarks.small_pi systemd-run --scope -p CPUQuota=10% -p MemoryMax=320M

The arguments are a command that sets the limits, and then runs the daemon in its own place. A page is open
throughout, Prometheus scrapes, and the owner signs in, counts heads, and asks for a report and a backup.
"""

import os
import re
import socket
import statistics
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import FIRST_DAY, ROOM, simulated_ticks
from sniffd.history.file import open_history
from sniffd.history.rows import DAY_SECONDS
from sniffd.research.simulation.crowds import steady_crowd
from tests.support.https import INSTALLED_HTTP_TOML
from tests.support.owner import Visitor
from tests.support.program import Daemon, eventually
from tests.support.tap import NAME, Tap, own_network

SECONDS, PHONES, DAYS = int(os.environ.get("SECONDS_TO_RUN", 3600)), 300, 365
POLLED_EVERY = {"/status.json?brief": 2, "/metrics": 15, "/head-counts.json": 30, "/chart.json?span=day": 60}
DROPPED = [f'sniffd_frames_dropped_total{{reason="{reason}"}}' for reason in ("kernel", "window_limit")]


def write_site(folder):
    shift = int(time.time()) - DAYS * DAY_SECONDS - ROOM.midnight(FIRST_DAY) - 60
    with open_history(folder / "history.db", write=True) as history:
        history.add(tick._replace(time=tick.time + shift) for tick in simulated_ticks(DAYS))
        history.pack_days()
    (config := folder / "sniffd.toml").write_text(
        f'{INSTALLED_HTTP_TOML}state.folder = "{folder}/state"\nhistory.file = "{folder}/history.db"\n'
        f'capture = {{ interface = "{NAME}", manage = false }}\n'
    )
    return config


def stand_in_for_systemd(folder):
    """Returns the times at which the watchdog is fed, as they come."""
    listener, fed = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), []
    listener.bind(str(folder / "notify"))
    os.environ |= {"NOTIFY_SOCKET": str(folder / "notify"), "WATCHDOG_USEC": "30000000"}

    def listen():
        while True:
            if b"WATCHDOG=1" in listener.recv(4096):
                fed.append(time.monotonic())

    threading.Thread(target=listen, daemon=True).start()
    return fed


class Hour:
    def __init__(self, daemon, state_folder):
        self.daemon, self.waits, self.failures = daemon, defaultdict(list), []
        self.owner, self.began = Visitor.as_owner(daemon, state_folder), time.monotonic()

    def wait_until(self, second):
        time.sleep(max(0, self.began + second - time.monotonic()))

    def ask(self, path, body=None):
        asked = time.monotonic()
        status, answer = self.owner.ask(path, body)
        self.waits[path.partition("?")[0]].append(time.monotonic() - asked)
        if status not in (200, 202):
            self.failures.append((path, status, answer))
        return answer

    def play(self, tap, frames):
        for frame in frames:
            self.wait_until(frame.time)
            tap.send(frame.data)

    def poll(self, path, pause):
        while time.monotonic() < self.began + SECONDS:
            self.ask(path)
            time.sleep(pause)

    def use_the_page(self):
        for share in 0.1, 0.2, 0.3:
            self.wait_until(share * SECONDS)
            self.ask("/head-counts/add", {"people": round(PHONES * (0.8 + share))})
        self.wait_until(0.4 * SECONDS)
        self.ask(f"/report.html?from={date.today() - timedelta(DAYS)}")
        self.wait_until(0.5 * SECONDS)
        asked = time.monotonic()
        self.ask("/backup/make", {"secrets": False})
        while (progress := self.ask("/backup/progress.json"))["working"]:
            time.sleep(0.4)
        print(f"the backup: {progress.get('size') or progress['error']}, in {time.monotonic() - asked:.0f} s")


def main():
    frames = steady_crowd(PHONES, 0, SECONDS)[0]
    with own_network(), TemporaryDirectory() as name:
        folder, tap = Path(name), Tap()
        config, fed, started = write_site(folder), stand_in_for_systemd(folder), time.monotonic()
        daemon = Daemon(["run", "--config", config], folder / "sniffd.log", sys.argv[1:] or ["env"])
        try:
            eventually(lambda: fed, 600)
            print(f"ready after {time.monotonic() - started:.0f} s")
            hour = Hour(daemon, folder / "state")
            with ThreadPoolExecutor(2 + len(POLLED_EVERY)) as pool:
                jobs = [pool.submit(hour.play, tap, frames), pool.submit(hour.use_the_page)]
                jobs += [pool.submit(hour.poll, *each) for each in POLLED_EVERY.items()]
                for job in jobs:
                    job.result()
            metrics = daemon.metrics()
            peak_kib = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]
        finally:
            stopping = time.monotonic()
            print(f"stopped with status {daemon.stop()} in {time.monotonic() - stopping:.0f} s\n{daemon.log}")
    print(f"{len(frames):,} frames, {sum(metrics[name] for name in DROPPED):.0f} dropped")
    estimates, failed = metrics["sniffd_estimates_total"], metrics["sniffd_estimate_failures_total"]
    each = metrics["sniffd_estimate_seconds_total"] / estimates
    print(f"{estimates:.0f} estimates of {each:.1f} s, of which {failed:.0f} failed")
    print(f"the last count: {metrics['sniffd_devices']:.0f} devices, of {PHONES} phones")
    print(f"{metrics['process_cpu_seconds_total']:.0f} s of the processor, {int(peak_kib) >> 10} MiB at most")
    print(f"the watchdog waited at most {max(later - earlier for earlier, later in pairwise(fed)):.0f} s")
    for path, waits in hour.waits.items():
        print(
            f"{path}: {len(waits)} times, median {statistics.median(waits):.2f} s, at most {max(waits):.1f} s"
        )
    print(f"failed requests: {hour.failures}")


if __name__ == "__main__":
    main()
