"""Prints the tables of docs/accuracy.md."""

import argparse
from pathlib import Path

from benchmarks.accuracy import full_rooms, held_out, room_table
from benchmarks.accuracy.days import Days
from sniffd.research.simulation.recorded_phones import load_phones
from sniffd.settings.loading import load_settings

PARTS = {
    "full-rooms": full_rooms.print_full_rooms,
    "room": room_table.print_room,
    "new-phones": held_out.print_new_phones,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--phones", type=Path, nargs="+", required=True, help="folders of single phones")
    parser.add_argument("--config", type=Path, help="the room's settings")
    parser.add_argument("--second-sensor", type=Path, help="a folder of the same days from another place")
    for days in ("fitted", "scored"):
        parser.add_argument(f"--{days}", type=Path, nargs="+", required=True, help="captures of the room")
        parser.add_argument(f"--{days}-counts", type=Path, help="their head counts, for the rooms")
    options = parser.parse_args()
    settings = load_settings(options.config)
    fitted = Days(options.fitted, options.fitted_counts, settings, options.second_sensor)
    scored = Days(options.scored, options.scored_counts, settings)
    PARTS[options.part](load_phones(options.phones), fitted, scored)


if __name__ == "__main__":
    main()
