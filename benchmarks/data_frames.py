"""The daemon with data frames and a history on: its memory at rest and under floods, and what it loses.

sudo .venv/bin/python -m benchmarks.data_frames
"""

import multiprocessing
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.live import LOST, PROBES, send
from sniffd.research.simulation.crowds import steady_crowd
from tests.support.frames import BODY, beacon_frame, data_frame, probe_frame
from tests.support.program import Daemon, eventually
from tests.support.tap import NAME, Tap, own_network

SECONDS, DATA_RATE, PROBE_RATE, FLOOD_RATE = 30, 50_000, 1000, 10_000
IMPORTS = (
    "import sklearn.cluster, pydantic, prometheus_client, typer; print(open('/proc/self/status').read())"
)
SETTINGS = (
    '[capture]\ninterface = "{}"\nmanage = false\ndata_frames = true\n[history]\nfile = "{}/history.db"\n'
)


def mebibytes(status, field):
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def measure(title, daemon, tap, loads):
    """`loads` are pairs of frames and their rate."""
    before, started = daemon.metrics(), time.monotonic()
    fork = multiprocessing.get_context("fork")
    senders = [fork.Process(target=send, args=[tap, frames, rate, SECONDS]) for frames, rate in loads]
    for sender in senders:
        sender.start()
    for sender in senders:
        sender.join()
    seconds = time.monotonic() - started
    estimates = daemon.metrics()["sniffd_estimates_total"]
    after = eventually(lambda: (now := daemon.metrics())["sniffd_estimates_total"] > estimates and now)
    gains = {name: value - before.get(name, 0) for name, value in after.items()}
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    print(
        f"{title}, in {seconds:.0f} s:",
        f"{mebibytes(status, 'VmRSS'):.0f} MiB, at most {mebibytes(status, 'VmHWM'):.0f};",
        f"{gains['process_cpu_seconds_total'] / seconds:.0%} of a core;",
        f"probe requests read {gains[PROBES]:,.0f}, lost {gains[LOST]:,.0f};",
        f"data frames read {gains['sniffd_data_frames_total']:,.0f},",
        f"lost {gains['sniffd_data_frames_dropped_total']:,.0f};",
        *(name.split('"')[1] for name, value in after.items() if "estimate_warning" in name and value),
        flush=True,
    )


def main():
    rng = random.Random(0)
    status = subprocess.check_output([sys.executable, "-c", IMPORTS], text=True)
    print(f"the imports alone: {mebibytes(status, 'VmRSS'):.0f} MiB")
    few, crowd = ([frame.data for frame in steady_crowd(phones, 0, 600)[0]] for phones in (10, 300))
    stations = [data_frame(address=n, control=0x0188, payload=bytes(1000)).data for n in range(200)]
    made_up = [data_frame(address=n // 2).data for n in range(400_000)]
    unlike = [probe_frame(0, n, -50, BODY[:10] + rng.randbytes(26)).data for n in range(SECONDS * FLOOD_RATE)]
    with own_network(), tempfile.TemporaryDirectory() as folder:
        tap, config = Tap(), Path(folder, "sniffd.toml")
        config.write_text(SETTINGS.format(NAME, folder))
        # With a prefix it starts anew. A fork would have the memory of the tests' imports too.
        daemon = Daemon(["run", "--config", config], Path(folder, "sniffd.log"), prefix=["env"])
        try:
            eventually(lambda: daemon.metrics().get("sniffd_capture_up"))
            tap.send(*few[:300], *stations[:10] * 2)
            measure("at rest", daemon, tap, [([beacon_frame(stations=3).data], 100)])
            measure("a busy channel", daemon, tap, [(stations, DATA_RATE), (crowd, PROBE_RATE)])
            measure("floods of both kinds", daemon, tap, [(made_up, FLOOD_RATE), (unlike, FLOOD_RATE)])
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
