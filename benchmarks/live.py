"""`sniffd run` on a tap device: idle CPU, where loss begins, and scrapes under load.

    sudo .venv/bin/python -m benchmarks.live

The daemon has its default window and interval, and a network namespace of its own. The load is a simulated
crowd, sped up. Each rate lasts an interval, so that it meets an estimate and outlasts the kernel's ring.
"""

import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import packages_distributions
from pathlib import Path

from sniffd.research.simulation.crowds import steady_crowd
from sniffd.settings import Settings
from tests.support.program import Daemon, eventually
from tests.support.tap import BEACON, NAME, Tap, own_network

RATES = (5_000, 20_000, 30_000, 45_000, 60_000, 80_000, 100_000, 130_000, 160_000, 200_000)
STEP_SECONDS = Settings().window.interval_seconds
IDLE_SECONDS = 2 * STEP_SECONDS
IDLE_SCRAPES = 500
WRITES_PER_SECOND, SCRAPES_PER_SECOND = 100, 10
CPU, PROBES = "process_cpu_seconds_total", "sniffd_probe_requests_total"
LOST, EVICTED = (f'sniffd_frames_dropped_total{{reason="{reason}"}}' for reason in ("kernel", "window_limit"))
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # as in the daemon
ROW = "{:>8}  {:>8}  {:>14}  {:>17}  {:>4}  {:>4}  {:>17}  {:>7}".format


def send(tap, frames, rate, seconds):
    endless, started = itertools.cycle(frames), time.monotonic()
    for write in range(1, seconds * WRITES_PER_SECOND + 1):
        tap.send(*itertools.islice(endless, rate // WRITES_PER_SECOND))
        time.sleep(max(0, started + write / WRITES_PER_SECOND - time.monotonic()))


def dependencies_mib():
    """The memory of a process that imports just the libraries' modules that the daemon starts with."""

    def python(code):
        return subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ | ONE_THREAD)

    loaded = python(
        "import sys, sniffd.cli.app, sniffd.cli.serve, sniffd.daemon.sources.radio; print(*sys.modules)"
    )
    libraries = packages_distributions().keys() - {"sniffd"}
    modules = [name for name in loaded.split() if name.partition(".")[0] in libraries]
    statm = python(f"[__import__(name) for name in {modules}]; print(open('/proc/self/statm').read())")
    return int(statm.split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def scrape_ms(daemon):
    asked = time.monotonic()
    assert daemon.get("/metrics")[0] == 200, "a scrape failed"
    return 1000 * (time.monotonic() - asked)


def measure_idle(daemon, tap):
    before = daemon.metrics()[CPU]
    send(tap, [BEACON], WRITES_PER_SECOND, IDLE_SECONDS)
    after = daemon.metrics()
    load, mib = (after[CPU] - before) / IDLE_SECONDS, after["process_resident_memory_bytes"] / 2**20
    print(f"idle, hearing only beacons: {load:.2%} of a core, {mib:.0f} MiB")
    print(f"that is {mib - dependencies_mib():.0f} MiB above the imports of the dependencies")
    before = daemon.metrics()[CPU]
    wait = statistics.median(scrape_ms(daemon) for _ in range(IDLE_SCRAPES))
    cpu_ms = 1000 * (daemon.metrics()[CPU] - before) / IDLE_SCRAPES
    print(f"a scrape at rest: {wait:.1f} ms, and {cpu_ms:.1f} ms of the daemon's processor time\n")


def scrape_while(sender, daemon):
    """How long each scrape took, in milliseconds."""
    waits = []
    while sender.is_alive():
        waits.append(scrape_ms(daemon))
        sender.join(1 / SCRAPES_PER_SECOND)
    return waits


def measure_load(daemon, tap, frames, rate):
    """Returns the rate that the sender reached, and the frames lost."""
    before, started = daemon.metrics(), time.monotonic()
    sender = multiprocessing.get_context("fork").Process(target=send, args=[tap, frames, rate, STEP_SECONDS])
    sender.start()
    waits = scrape_while(sender, daemon)
    sent, seconds = rate * STEP_SECONDS, time.monotonic() - started

    def gains_once_all_is_accounted_for():
        gains = {name: value - before.get(name, 0) for name, value in daemon.metrics().items()}
        return gains[PROBES] + gains[LOST] == sent and gains

    gains = eventually(gains_once_all_is_accounted_for)
    rates = (f"{value:,.0f}" for value in (rate, sent / seconds, gains[LOST], gains[EVICTED]))
    mib = daemon.metrics()["process_resident_memory_bytes"] / 2**20
    percentile = statistics.quantiles(waits, n=100, method="inclusive")[98]
    costs = f"{gains[CPU] / seconds:.0%}", f"{mib:.0f}", f"{percentile:.0f} ms", f"{max(waits):.0f} ms"
    print(ROW(*rates, *costs), flush=True)
    return sent / seconds, gains[LOST]


def find_loss(daemon, tap):
    frames = [frame.data for frame in steady_crowd(1000, 0, 1200)[0]]
    print(
        ROW(
            "frames/s",
            "reached",
            "lost in kernel",
            "dropped by window",
            "CPU",
            "MiB",
            "99% of scrapes in",
            "slowest",
        )
    )
    for rate in RATES:
        reached, lost = measure_load(daemon, tap, frames, rate)
        if lost:
            return f"loss begins by {reached:,.0f} frames/s"
        if reached < 0.9 * rate:
            break
    return f"nothing is lost at {reached:,.0f} frames/s, which is as fast as the sender goes"


def main():
    with own_network(), tempfile.TemporaryDirectory() as folder:
        tap, config = Tap(), Path(folder, "sniffd.toml")
        config.write_text(f'[capture]\ninterface = "{NAME}"\nmanage = false\n')
        daemon = Daemon(["run", "--config", config], Path(folder, "sniffd.log"), prefix=["env"])
        try:
            eventually(lambda: daemon.metrics().get("sniffd_capture_up"))
            measure_idle(daemon, tap)
            print(f"\n{find_loss(daemon, tap)}")
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
