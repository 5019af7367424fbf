"""A hub's rooms, with made-up ticks."""

from sniffd.export.metrics import StatusCollector
from sniffd.web.staff.routes import staff_routes
from tests.support.ticks import counting_room, make_tick


def hub_rooms(history=None):
    """The attic has no count, the maps no calibration, and the café is over its capacity."""

    def room(name, floor, capacity, *ticks):
        settings = {"room": {"name": name.title(), "floor": floor, "capacity": capacity}}
        return counting_room(*ticks, settings=settings, source="sniffers", name=name, history=history)

    return [
        room("maps", 10, 20, make_tick(devices=6)),
        room("attic", 10, 30),
        room("cafe", 2, 20, make_tick(devices=36, people=25)),
        room("hall", 2, 40, make_tick(devices=12, people=8)),
    ]


def hub_routes(rooms=None):
    rooms = rooms or hub_rooms()
    return staff_routes(rooms, [StatusCollector([room.status for room in rooms])])
