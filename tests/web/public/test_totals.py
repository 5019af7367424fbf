"""The floors and the building in busy.json."""

import json

import pytest

from sniffd.web.public.rooms import PublicRoom
from sniffd.web.public.views import draw
from tests.support.http_server import serving
from tests.support.program import http_get
from tests.support.public_rooms import reader, routes_of


def busy(*readers):
    rooms = [PublicRoom.of(read()) for read in readers]
    return json.loads(draw("json", "", rooms, rooms).body)


@pytest.mark.parametrize(
    ("rooms", "level", "share", "complete"),
    [
        ([(45, {}), (30, {"capacity": 150})], "quiet", 0.4, True),
        ([(45, {}), (30, {})], "busy", 0.75, True),
        ([(49, {})], "busy", 1, True),
        ([(4, {}), (4, {})], "quiet", None, True),
        ([(45, {}), (None, {})], "busy", 0.9, False),
        ([(45, {}), (3, {"capacity": None})], "busy", 0.9, False),
        ([(45, {}), (30, {"opening_hours": "Sun 8-12"})], "busy", 0.9, True),
        ([(30, {"opening_hours": "Sun 8-12"})], "closed", None, True),
        ([(None, {})], "unknown", None, False),
    ],
)
def test_a_total_is_of_the_open_rooms_and_says_when_one_is_missing(rooms, level, share, complete):
    answer = busy(*(reader(count, floor="1", **room) for count, room in rooms))
    assert answer["building"] == {"level": level, "share": share, "complete": complete}
    assert answer["floors"] == [{"floor": "1", **answer["building"]}]


def test_counts_that_the_rooms_hide_change_no_total():
    def totals(office, hall):
        answer = busy(reader(office, floor="1", capacity=4), reader(hall, floor="1", capacity=6))
        return json.dumps([answer["floors"], answer["building"]])

    for hall in (0, 4, 5, 6):
        assert len({totals(office, hall) for office in range(5)}) == 1


def test_a_room_that_is_left_out_is_in_no_total_and_a_chosen_room_narrows_none():
    shown = reader(40, "hall", floor="1"), reader(10, "lab", floor="1"), reader(0, "den", floor="2")
    hidden = reader(50, "office", floor="3", public={"leave_out": "office"})
    with serving(routes_of(*shown, hidden)) as server:
        whole, one = (
            json.loads(http_get(f"{server.url}/busy.json{query}")[1]) for query in ("", "?room=lab")
        )
    assert whole == busy(*shown)
    assert (one["floors"], one["building"]) == (whole["floors"][:1], whole["building"])
