"""The data of the status page, which is served as `status.json`."""

import time

from sniffd.core.tick import COUNT_FIELDS
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.store import Store
from sniffd.outputs.status import Status
from sniffd.web.staff.health import assess

FORMAT_VERSION = 1


def status_report(status: Status, mqtt_warning: str | None = None) -> dict[str, object]:
    settings, tick = status.settings, status.tick
    return {
        "format_version": FORMAT_VERSION,
        "name": status.name,
        "room": {
            **settings.room.model_dump(include={"name", "capacity", "timezone", "opening_hours"}),
            "open": settings.room.is_open(status.now),
            "unit": tick.unit if tick else "devices",
        },
        "source": status.source,
        "simulated": status.source == "simulation",
        "min_rssi_dbm": settings.filter.min_rssi_dbm,
        "limit_shifts_people": bool(settings.calibration and not settings.calibration.signal_limit_dbm),
        "interval_seconds": settings.window.interval_seconds,
        "problem": status.problem,
        "history_problem": status.history and status.history.problem,
        "warnings": status.warnings,
        "latest": tick and vars(tick),
        "health": [finding._asdict() for finding in assess(status, time.time(), mqtt_warning)],
        "sniffers": status.reception.sniffers,
    }


def last_day(store: Store, now: int) -> dict[str, list[float | None]]:
    """The last tick of each minute. It is by column, which is a third of the size."""
    ticks = store.read_what_is_left(lambda history: history.ticks(now + 1 - DAY_SECONDS, now + 1, 60))
    return {field: [getattr(tick, field) for tick in ticks] for field in COUNT_FIELDS}
