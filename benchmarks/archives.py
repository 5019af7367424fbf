"""Times replays of long captures, beside tshark. Times are of the processor.

python -m benchmarks.archives channel
python -m benchmarks.archives days FILE... --counts FILE --config FILE [--beside PROGRAM]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from sniffd.research.simulation.crowds import START, steady_crowd, write_capture
from tests.support.frames import beacon_frame, data_frame
from tests.support.program import ROOT, SNIFFD

FRAMES, PHONES = 600_000, 30
PROBE_REQUESTS = ["-Y", "wlan.fc.type_subtype == 4", "-T", "fields", "-e", "wlan.sa"]
BARE_WALK = """
import struct, sys
with open(sys.argv[1], "rb") as file:
    file.read(24)
    while header := file.read(16):
        file.read(struct.unpack("<IIII", header)[2])
"""


def timed(command):
    """The seconds and the output."""
    before = os.times()
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, check=True)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, done.stdout


def write_channel(path, seconds):
    """A simulated room's probe requests, among beacons and data frames."""
    rng, (probes,) = random.Random(0), steady_crowd(PHONES, START, seconds)
    kinds = [beacon_frame(), *(data_frame(0, n, control=0x0188, payload=bytes(20 * n)) for n in range(9))]
    others = (
        rng.choice(kinds)._replace(time=START + rng.uniform(0, seconds)) for _ in range(FRAMES - len(probes))
    )
    write_capture(path, sorted([*probes, *others]))
    return len(probes)


def time_channel(_options, folder):
    for hours in (1, 12):
        probes = write_channel(path := folder / "channel.pcap", hours * 3600)
        ours, tshark, walk = (
            timed(command)[0]
            for command in (
                [*SNIFFD, "replay", path, "--format", "jsonl"],
                ["tshark", "-n", "-r", path, *PROBE_REQUESTS],
                [sys.executable, "-c", BARE_WALK, path],
            )
        )
        print(
            f"{FRAMES:,} frames in {hours} h, {probes:,} of them probe requests: sniffd {ours:.1f} s,",
            f"tshark {tshark:.1f} s ({tshark / ours:.1f} times), a bare walk {walk:.1f} s",
            flush=True,
        )


def time_days(options, folder):
    days, counts = [*options.files, "--config", options.config], ["--counts", options.counts]
    replay = [*SNIFFD, "replay", *days, "--format", "jsonl"]
    commands = {
        "replay": replay,
        "evaluate": [*SNIFFD, "evaluate", *days, *counts],
        "calibrate": [*SNIFFD, "calibrate", *days, *counts, "--output", folder / "site.toml"],
    }
    outputs = {}
    for name, command in commands.items():
        ours, outputs[name] = timed(command)
        print(f"{name}: {ours:.0f} s", flush=True)
    seconds, ticks = timed([*replay, "--workers", 1])
    which = "the same" if ticks == outputs["replay"] else "OTHER"
    print(f"replay on one core: {seconds:.0f} s, with {which} ticks")
    if options.beside:
        theirs = timed([options.beside, *replay[len(SNIFFD) :], "--workers", 1])[0]
        print(f"{options.beside}: {theirs:.0f} s ({theirs / seconds:.1f} times)")


def main():
    def absolute(name):
        return Path(name).resolve()

    parser = argparse.ArgumentParser(prog="python -m benchmarks.archives", description=__doc__)
    parts = parser.add_subparsers(required=True)
    parts.add_parser("channel").set_defaults(run=time_channel)
    days = parts.add_parser("days")
    days.add_argument("files", type=absolute, nargs="+")
    for option in ("--counts", "--config"):
        days.add_argument(option, type=absolute, required=True)
    days.add_argument("--beside", type=absolute, metavar="PROGRAM", help="the sniffd of another version")
    days.set_defaults(run=time_days)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.run(options, Path(folder))


if __name__ == "__main__":
    main()
