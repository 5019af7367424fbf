"""Times `sniffd report` on simulated histories of a hub: python -m benchmarks.report [--year]

Two terms of twelve rooms take 1 GB in the temporary folder. With --year, a year of 50 would take 8 GB, so
all rooms but the first get only what a report reads: their packed days, and the first tick of each.
"""

import os
import random
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from sniffd.history.file import open_history
from sniffd.history.rows import COLUMNS, DAY_SECONDS, STORED_LIMITS_DBM, StoredTick
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.settings.counting import Calibration
from sniffd.settings.room import RoomSettings

FIRST_DAY, TERM_DAYS, INTERVAL_SECONDS = date(2025, 1, 6), 15 * 7, 30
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


def write_hub(path: Path, rooms: int, days: int, every_tick: bool) -> None:
    """The other rooms are copies of the first, which saves minutes. Each floor has four."""
    ticks = f"SELECT ?, {', '.join(COLUMNS)}, filling FROM ticks WHERE room = '0'"
    ticks += "" if every_tick else f" AND time % {DAY_SECONDS} = 0"
    packed_days = "SELECT ?, day, checksum, ticks FROM packed_days WHERE room = '0'"
    for number in range(rooms):
        with open_history(path, str(number), write=True) as history:
            history.describe_room(ROOM.model_copy(update={"floor": str(number // 4)}))
            history.hold_calibration(CALIBRATION)
            if number:
                history.database.execute(f"INSERT INTO ticks {ticks}", [str(number)])
                history.database.execute(f"INSERT INTO packed_days {packed_days}", [str(number)])
            else:
                history.add(simulated_ticks(days))
                history.pack_days()


def cost_of(*arguments: object) -> tuple[float, int]:
    """Seconds of the processor, which other work disturbs less than it does the clock, and the most MiB."""
    command = [sys.executable, "-m", "sniffd", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return used.ru_utime + used.ru_stime, used.ru_maxrss >> 10


def main() -> None:
    """The summary of a term also reads the term before, to compare them."""
    rooms, days, earlier_days, runs = (
        (50, 365, 0, 1) if "--year" in sys.argv else (12, TERM_DAYS, TERM_DAYS, RUNS)
    )
    ticks_a_day = rooms * DAY_SECONDS // INTERVAL_SECONDS
    with TemporaryDirectory() as folder:
        write_hub(path := Path(folder, "hub.db"), rooms, earlier_days + days, every_tick=bool(earlier_days))
        size = path.stat().st_size / (earlier_days + days) / ticks_a_day
        print(f"{rooms} rooms, {days} days: {days * ticks_a_day:,} ticks, and {size:.0f} bytes for each")
        for (hours, option), (form, options) in product(HOURS.items(), FORMS.items()):
            arguments = ["report", path, "--from", FIRST_DAY + timedelta(earlier_days), *option, *options]
            seconds, memory = sorted(cost_of(*arguments) for _ in range(runs))[runs // 2]
            print(f"{hours}, {form}: {seconds:.2f} s with the start of the program, and {memory} MiB")


if __name__ == "__main__":
    main()
