"""The data of the status page, which is served as `status.json`."""

import time

from sniffd.tick import COUNT_FIELDS
from sniffd.web.health import assess
from sniffd.web.room import Room

FORMAT_VERSION = 1


def status_report(room: Room, brief: bool) -> dict[str, object]:
    """A `brief` one leaves out the history, which is nearly all of its size."""
    settings, status = room.settings, room.read_status()
    report: dict[str, object] = {
        "format_version": FORMAT_VERSION,
        "name": room.fused_name,
        "room": {
            **settings.room.model_dump(include={"name", "capacity", "timezone", "opening_hours"}),
            "open": settings.room.is_open(room.now()),
        },
        "source": room.source,
        "simulated": room.source == "simulation",
        "min_rssi_dbm": settings.filter.min_rssi_dbm,
        "interval_seconds": settings.window.interval_seconds,
        "problem": status.problem,
        "warnings": status.warnings,
        "latest": vars(status.tick) if status.tick else None,
        "health": [finding._asdict() for finding in assess(room, status, time.time())],
        "sniffers": dict(room.read_sniffers()),
    }
    if not brief:
        ticks = room.read_recent_ticks()
        # By column, which is a third of the size.
        report["history"] = {field: [getattr(tick, field) for tick in ticks] for field in COUNT_FIELDS}
    return report
