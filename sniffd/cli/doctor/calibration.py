"""Checks that the calibration and the head counts belong to the settings and the model in use."""

from collections.abc import Iterator

from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.setup import Setup
from sniffd.cli.doctor.findings import Finding
from sniffd.core.errors import HistoryError
from sniffd.history.file import open_history
from sniffd.history.head_counts import carried_over
from sniffd.settings import Settings


def check_calibration(settings: Settings, room: str = "") -> Iterator[Finding]:
    """`room` is one of a hub's."""
    where = room and f"room {room}: "
    calibration, warning = carry_over(settings)
    if warning:
        yield Finding("warning", where + warning)
    if calibration or not (path := settings.history.file):
        return
    try:
        with open_history(path, room or None) as history:
            entries = history.head_counts.entries()
    except HistoryError:  # sniffd has yet to make the file, or names its fault when it starts
        return
    for warning in carried_over(entries, settings, Setup.of(settings)).warnings:
        yield Finding("warning", where + warning)
