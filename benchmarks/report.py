"""Times `sniffd report` on simulated histories of a hub: python -m benchmarks.report [--year]

Two terms of twelve rooms take 1 GB in the temporary folder. With --year, a year of 50 takes 7 GB.
"""

import os
import random
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sniffd.history.file import open_history
from sniffd.history.rows import COLUMNS, DAY_SECONDS, STORED_LIMITS_DBM, StoredTick
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.settings.counting import Calibration
from sniffd.settings.room import RoomSettings

FIRST_DAY, TERM_DAYS, INTERVAL_SECONDS = date(2026, 1, 5), 15 * 7, 30
RUNS = 3
ROOM = RoomSettings(capacity=50, timezone="Europe/Prague", opening_hours=["Mon-Fri 8-22", "Sat-Sun 10-18"])
CALIBRATION = HeldCalibration(Calibration(format_version=3, devices=[0, 1], people=[0, 1]), -75, 2.0)
FORMS = {
    "the summary, as HTML": ["--format", "html"],
    "by week with totals, as CSV": ["--total", "--by", "week", "--format", "csv"],
}
HOURS = {"open 86 hours a week": [], "always open": ["--opening-hours", "0-24"]}


def simulated_ticks(days: int) -> Iterator[StoredTick]:
    """The room is never empty and every field is filled, which is the most to store and to read."""
    rng, start = random.Random(0), ROOM.midnight(FIRST_DAY)
    for now in range(start, start + days * DAY_SECONDS, INTERVAL_SECONDS):
        count = rng.uniform(5, 60)
        above = dict.fromkeys(STORED_LIMITS_DBM, count)
        yield StoredTick(now, INTERVAL_SECONDS, True, *[count] * 8, above, above, above)


def write_hub(path: Path, rooms: int, days: int) -> None:
    """The other rooms are copies of the first, which saves minutes. Each floor has four."""
    for number in range(rooms):
        with open_history(path, str(number), write=True) as history:
            history.describe_room(ROOM.model_copy(update={"floor": str(number // 4)}))
            history.hold_calibration(CALIBRATION)
            history.add(() if number else simulated_ticks(days))
            if number:
                copy = f"SELECT ?, {', '.join(COLUMNS)}, filling FROM ticks WHERE room = '0'"
                history.database.execute(f"INSERT INTO ticks {copy}", [str(number)])
            history.pack_days()


def seconds_of(*arguments: object) -> float:
    """Of the processor, which other work on the machine disturbs less than it does the clock."""
    before = os.times()
    command = [sys.executable, "-m", "sniffd", *map(str, arguments)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    """The summary of a term also reads the term before, to compare them."""
    rooms, days, earlier_days, runs = (
        (50, 365, 0, 1) if "--year" in sys.argv else (12, TERM_DAYS, TERM_DAYS, RUNS)
    )
    ticks_a_day = rooms * DAY_SECONDS // INTERVAL_SECONDS
    with TemporaryDirectory() as folder:
        write_hub(path := Path(folder, "hub.db"), rooms, earlier_days + days)
        size = path.stat().st_size / (earlier_days + days) / ticks_a_day
        print(f"{rooms} rooms, {days} days: {days * ticks_a_day:,} ticks of {size:.0f} bytes")
        for (hours, option), (form, options) in product(HOURS.items(), FORMS.items()):
            arguments = ["report", path, "--from", FIRST_DAY + timedelta(earlier_days), *option, *options]
            seconds = median(seconds_of(*arguments) for _ in range(runs))
            print(f"{hours}, {form}: {seconds:.2f} s of the processor, with the start of the program")


if __name__ == "__main__":
    main()
