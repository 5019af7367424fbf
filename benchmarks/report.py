"""Times `sniffd report` on a simulated year of one room: python -m benchmarks.report"""

import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sniffd.history.file import open_history
from sniffd.history.rows import DAY_SECONDS, STORED_LIMITS_DBM, StoredTick
from sniffd.settings.room import RoomSettings

START, DAYS, INTERVAL_SECONDS = 1_767_225_600, 365, 30
RUNS = 3
FORMS = (("day", "table"), ("hour", "csv"), ("weekday", "json"), ("day", "html"))


def simulated_year() -> Iterator[StoredTick]:
    """The room is never empty and every field is filled, which is the most to store and to read."""
    rng = random.Random(0)
    for now in range(START, START + DAYS * DAY_SECONDS, INTERVAL_SECONDS):
        count = rng.uniform(5, 60)
        above = dict.fromkeys(STORED_LIMITS_DBM, count)
        yield StoredTick(now, INTERVAL_SECONDS, True, *[count] * 8, above, above, above)


def seconds_of(*arguments: object) -> float:
    """Of the processor, which other work on the machine disturbs less than it does the clock."""
    before = os.times()
    command = [sys.executable, "-m", "sniffd", *map(str, arguments)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    with TemporaryDirectory() as folder:
        with open_history(path := Path(folder, "year.db"), write=True) as history:
            history.describe_room(RoomSettings(capacity=60, timezone="Europe/Prague"))
            ticks = history.add(simulated_year())
        size = path.stat().st_size
        print(f"{ticks:,} ticks in {size / 1e6:.0f} MB: {size / ticks:.0f} bytes a tick")
        for by, form in FORMS:
            seconds = median(seconds_of("report", path, "--by", by, "--format", form) for _ in range(RUNS))
            print(f"By {by}, as {form}: {seconds:.2f} s of the processor, with the start of the program")


if __name__ == "__main__":
    main()
