"""Made-up rooms, for the visitors' port."""

from dataclasses import replace

from sniffd.core.forecast import STEP_SECONDS, Expectation, Forecast, Step
from sniffd.settings.public import PublicSettings
from sniffd.web.public.routes import public_routes
from tests.support.regular_room import DAY, NOW, ZONE, at, usual
from tests.support.ticks import counting_room, make_tick


def reader(count, key="", now=NOW, expected=usual, warnings=(), public=None, **room):
    """A room for 50 that is open from 8 to 20. A `count` or `expected` of None means that it has none."""
    described = {"capacity": 50, "timezone": ZONE.key, "opening_hours": "Mon-Fri 8-20", **room}
    ticks = [] if count is None else [make_tick(people=count, time=now, warnings=list(warnings))]
    status = counting_room(*ticks, settings={"room": described, "public": public or {}}, name=key).status()
    is_open, midnight = status.settings.room.is_open, at("2026-03-11")
    steps = expected and tuple(
        Step(time, is_open(time), Expectation(*[expected(time)] * 4) if is_open(time) else None)
        for time in range(midnight, midnight + DAY, STEP_SECONDS)
    )
    status = replace(status, now=now, forecast=steps and Forecast(now, "people", steps, steps, ()))
    return lambda: status


def library():
    """Twelve rooms on three floors, with every level among them."""
    names = "Entrance hall,Café,Newspapers,Computer room,Main reading room,Group study,Law,Music"
    names += ",Silent study,Maps,Postgraduate reading room and special collections,Roof terrace"
    counts = [22, 41, 2, 52, 38, 25, 12, None, 31, 7, 16, 0]
    return [
        reader(
            count,
            f"r{number}",
            expected=lambda time, count=count: usual(time) * (count or 20) / 22,
            name=name,
            floor=number // 4,
            opening_hours="Mon-Fri 8-20" if number < 11 else "Sat 10-16",
        )
        for number, (name, count) in enumerate(zip(names.split(","), counts, strict=True))
    ]


def routes_of(*readers):
    return public_routes(PublicSettings(), readers)
