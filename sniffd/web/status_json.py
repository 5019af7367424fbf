"""The data of the status page, which is served as `status.json`."""

import time
from collections.abc import Mapping, Sequence

from sniffd.settings import Settings
from sniffd.tick import COUNT_FIELDS, Status, Tick
from sniffd.web.health import assess

FORMAT_VERSION = 1


def status_report(
    settings: Settings,
    status: Status,
    recent_ticks: Sequence[Tick],
    sniffers: Mapping[str, str | None],
    name: str,
    simulated: bool,
) -> dict[str, object]:
    findings = assess(status, sniffers, time.time())
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "simulated": simulated,
        "min_rssi_dbm": settings.filter.min_rssi_dbm,
        "interval_seconds": settings.window.interval_seconds,
        "problem": status.problem,
        "warnings": status.warnings,
        "latest": vars(status.tick) if status.tick else None,
        "health": [finding._asdict() for finding in findings],
        "sniffers": dict(sniffers),
        # By column, which is a third of the size.
        "history": {field: [getattr(tick, field) for tick in recent_ticks] for field in COUNT_FIELDS},
    }
