"""Times sniffd, scapy and tshark on the same simulated frames. All times are CPU seconds."""

import logging
import math
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sniffd.capture.files import read_capture
from sniffd.core.errors import UserError
from sniffd.core.tick import FrameTotals
from sniffd.core.version import __version__
from sniffd.research.simulation.crowds import START, steady_crowd, write_capture
from sniffd.settings import Settings

log = logging.getLogger(__name__)

CROWD_MINUTES = 20
_SCAPY_FRAMES = 2000  # all of them would keep a Pi busy for a long time
_ESTIMATES = 5
# What a counter built on tshark would have to ask it for.
_TSHARK_FIELDS = (
    "frame.time_epoch", "wlan.sa", "wlan.seq", "radiotap.dbm_antsignal", "wlan.ssid",
    "wlan.tag.number", "wlan.supported_rates", "wlan.ht.capabilities", "wlan.extcap",
)  # fmt: skip
# Linux starts a child's peak memory at its parent's, so the parent has to be small.
_SMALL_PARENT = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(f"killed by signal {-status}" if status < 0 else status)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mib: float | None


class Benchmark(NamedTuple):
    phones: int
    frames: int
    sniffd: Cost
    scapy: Cost
    scapy_frames: int  # the sample from which its time is scaled up
    tshark: Cost | str  # or why it was skipped
    estimate_seconds: float
    estimate_bursts: int


def run_benchmark(phones: int) -> Benchmark:
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "simulated.pcap")
        log.info("simulating %d phones for %d minutes", phones, CROWD_MINUTES)
        frames = _write_crowd(capture, phones)
        log.info("timing sniffd")
        sniffd = _process_cost([sys.executable, "-m", "sniffd", "replay", str(capture), "--format", "jsonl"])
        if isinstance(sniffd, str):
            raise UserError(f"the replay failed ({sniffd}); if memory is short, pass fewer --phones")
        log.info("timing tshark")
        tshark = _tshark_cost(capture)
        log.info("timing scapy")
        scapy, sample = _scapy_cost(capture, frames)
        log.info("timing single estimates")
        return Benchmark(phones, frames, sniffd, scapy, sample, tshark, *_estimate_cost(capture))


def describe(result: Benchmark) -> str:
    row = "{:<30}  {:>11}  {:>9}  {:>8}  {:>13}".format

    def costs(work: str, cost: Cost | str) -> str:
        if isinstance(cost, str):
            return f"{work:<30}  skipped: {cost}"
        memory = "-" if cost.peak_mib is None else f"{cost.peak_mib:.0f}"
        rate, ratio = result.frames / cost.seconds, cost.seconds / result.sniffd.seconds
        return row(work, f"{cost.seconds:.1f}", f"{rate:,.0f}", memory, f"{ratio:.2f}")

    return "\n".join([
        f"sniffd {__version__}, Python {platform.python_version()}, {platform.machine()}",
        f"{result.frames:,} simulated probe requests: {result.phones:,} phones for {CROWD_MINUTES} minutes",
        "",
        row("", "CPU seconds", "frames/s", "peak MiB", "time / sniffd"),
        costs("sniffd: reads and counts", result.sniffd),
        costs("tshark: extracts fields", result.tshark),
        costs("scapy: dissects", result.scapy),
        "",
        "sniffd and tshark are timed whole, start-up included. "
        f"scapy's time is scaled up from {result.scapy_frames:,} frames.",
        f"One estimate takes {result.estimate_seconds:.3f} s, on {result.estimate_bursts:,} bursts.",
    ])  # fmt: skip


def _write_crowd(capture: Path, phones: int) -> int:
    (frames,) = steady_crowd(phones, START, CROWD_MINUTES * 60)
    write_capture(capture, frames)
    return len(frames)


def _process_cost(command: list[str]) -> Cost | str:
    """The command's cost or, if it fails, the last line of its standard error."""
    defaults = {name: value for name, value in os.environ.items() if not name.upper().startswith("SNIFFD_")}
    done = subprocess.run(
        [sys.executable, "-c", _SMALL_PARENT, *command], env=defaults, capture_output=True, text=True
    )
    if done.returncode:
        return done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
    return Cost(*map(float, done.stdout.split()))


def _tshark_cost(capture: Path) -> Cost | str:
    if not shutil.which("tshark"):
        return "it is not installed; `sudo apt install tshark` adds it"
    fields = [f"-e{field}" for field in _TSHARK_FIELDS]
    return _process_cost(["tshark", "-n", "-r", str(capture), "-T", "fields", *fields])


def _scapy_cost(capture: Path, frames: int) -> tuple[Cost, int]:
    from scapy.layers.dot11 import RadioTap

    sample = list(islice(read_capture(capture), 0, None, math.ceil(frames / _SCAPY_FRAMES)))
    started = time.process_time()
    for frame in sample:
        RadioTap(frame.data)
    return Cost((time.process_time() - started) * frames / len(sample), None), len(sample)


def _estimate_cost(capture: Path) -> tuple[float, int]:
    """The median over a few full windows, and their size in bursts."""
    from sniffd.counting.replay.ticks import (
        pending_ticks,  # late, to leave a small Pi's memory to the timed processes
    )

    settings, costs = Settings(), []
    ticks = pending_ticks([[read_capture(capture)]], settings, FrameTotals())
    full = (entry for entry in ticks if entry[1].time > START + settings.window.length_seconds)
    for pipeline, pending in islice(full, _ESTIMATES):
        started = time.process_time()
        bursts = pipeline.count(pending).bursts
        costs.append((time.process_time() - started, bursts))
    return statistics.median_low(costs)
