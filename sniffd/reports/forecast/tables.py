"""A forecast as a table to read, and as CSV and JSON to process."""

import csv
import json
from typing import TextIO

from sniffd.core.forecast import Expectation, Forecast, Step
from sniffd.settings.room import RoomSettings

JSON_FORMAT_VERSION = 1
_AHEAD = {1: "an hour", 24: "a day"}


def write_csv(forecast: Forecast, room: RoomSettings, out: TextIO) -> None:
    rows = [_row(step, room) | {"open": int(step.open), "unit": forecast.unit} for step in forecast.steps]
    csv.writer(out, lineterminator="\n").writerows([rows[0].keys(), *(row.values() for row in rows)])


def write_json(forecast: Forecast, room: RoomSettings, out: TextIO) -> None:
    whole = {
        "format_version": JSON_FORMAT_VERSION,
        "room": room.name,
        "at": room.local(forecast.made_at).isoformat(),
        "unit": forecast.unit,
        "past_errors": [error._asdict() for error in forecast.past_errors],
        "rows": [_row(step, room) for step in forecast.steps],
    }
    print(json.dumps(whole), file=out)


def write_table(forecast: Forecast, room: RoomSettings, out: TextIO) -> None:
    """A row for each half hour, and one for a whole stretch without figures."""
    made_at, line = room.local(forecast.made_at), "{:<20}  {:>8}  {:>11}  {:>5}".format
    zone = room.timezone or made_at.tzname()
    print(f"{room.name}: {forecast.unit} after {made_at:%Y-%m-%d %H:%M}, in {zone} time\n", file=out)
    print(line("Time", "Expected", "80% range", "Usual"), file=out)
    last_note = None
    for step in forecast.steps:
        local, count = room.local(step.time), step.expectation
        time = f"{local:%a %Y-%m-%d %H:%M}"
        note = None if count else "no counts from this time of the week" if step.open else "closed"
        if note and note != last_note:
            print(f"{time}  {note}", file=out)
        elif count and (last_note or local.minute % 30 == 0):
            span = f"{count.low:.0f} to {count.high:.0f}"
            print(line(time, f"{count.expected:.0f}", span, f"{count.usual:.0f}"), file=out)
        last_note = note
    if forecast.past_errors:
        print(f"\n{describe_errors(forecast)}", file=out)


def describe_errors(forecast: Forecast) -> str:
    parts = [
        f"{mean:.1f} {forecast.unit} ({share:.0%}) {_AHEAD.get(hours, f'{hours} hours')} ahead"
        for hours, mean, share in forecast.past_errors
    ]
    return f"Mean error of the last weeks' forecasts: {'; '.join(parts)}." if parts else ""


def _row(step: Step, room: RoomSettings) -> dict[str, object]:
    figures = step.expectation._asdict() if step.expectation else dict.fromkeys(Expectation._fields)
    return {"time": room.local(step.time).isoformat(), **figures, "open": step.open}
