import json
import socket
import urllib.request
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from sniffd.core.errors import UserError
from sniffd.daemon.site import Site
from sniffd.settings.loading import settings_from
from sniffd.settings.public import PublicSettings
from sniffd.web.public import routes
from sniffd.web.public.rooms import PublicRoom
from sniffd.web.public.routes import public_server
from sniffd.web.server import MAX_CONNECTIONS
from tests.support.http_server import serving
from tests.support.program import FIXTURES, eventually, free_port, http_get, http_post, running
from tests.support.public_rooms import library, reader, routes_of
from tests.support.regular_room import NOW, at, regular_room, usual
from tests.support.ticks import make_tick

PATHS = ("/", "/display", "/embed", "/busy.json")


def seen(*arguments, **options):
    return PublicRoom.of(reader(*arguments, **options)())


def everything(*readers):
    with serving(routes_of(*readers)) as server:
        answers = [http_get(server.url + path) for path in PATHS]
    assert {status for status, _ in answers} == {200}
    return [text for _, text in answers]


@pytest.mark.parametrize(
    ("people", "capacity", "level", "share"),
    [
        (4.9, 4, "quiet", None),
        (5, 50, "quiet", 0.1),
        (19.9, 50, "quiet", 0.4),
        (20, 50, "moderate", 0.4),
        (35, 50, "busy", 0.7),
        (49, 50, "busy", 1),
        (50, 50, "full", 1),
        (58, 50, "full", 1.15),
        (None, 50, "unknown", None),
        (30, None, "unknown", None),
    ],
)
def test_levels(people, capacity, level, share):
    room = seen(people, capacity=capacity)
    assert (room.level, room.share) == (level, share)


def test_a_window_that_is_still_filling_gives_no_level_that_could_still_rise():
    rooms = [seen(people, warnings=["partial_window"]) for people in (3, 25, 40, 50)]
    assert [room.level for room in rooms] == ["unknown"] * 3 + ["full"]
    assert [room.share for room in rooms[:3]] == [None] * 3


def test_a_room_with_no_count_is_not_called_usually_quiet():
    assert seen(None, now=at("2026-03-11 18:00")).sentence is None


def test_a_few_people_with_several_devices_each_do_not_show_without_a_calibration():
    def answers(devices):
        status = reader(0, capacity=12, expected=lambda _: devices)()
        status = replace(
            status, tick=make_tick(devices=devices), forecast=replace(status.forecast, unit="devices")
        )
        return everything(lambda: status)

    assert answers(0) == answers(5) == answers(9) != answers(10)


@pytest.mark.parametrize(
    ("now", "closed", "sentence"),
    [
        ("2026-03-11 07:59", [], "Opens at 08:00"),
        ("2026-03-11 20:00", [], "Opens tomorrow at 08:00"),
        ("2026-03-13 21:00", [], "Opens on Monday at 08:00"),
        ("2026-03-11 12:00", ["2026-03-11 to 2026-04-01"], "Opens on 2 April at 08:00"),
        ("2026-03-11 12:00", ["2026-03-11 to 2028-01-01"], None),
    ],
)
def test_a_closed_room_says_when_it_opens_and_not_who_is_in_it(now, closed, sentence):
    room = seen(30, now=at(now), closed=closed)
    assert (room.level, room.share, room.sentence) == ("closed", None, sentence)


@pytest.mark.parametrize(
    ("clock", "people", "sentence"),
    [
        ("10:00", 15, "Usually busier after 11:00"),
        ("10:00", 22, "Usually busier after 13:00"),
        ("14:10", 40, "Usually quieter after 15:30"),
        ("14:10", 3, "Usually busier at this time"),
        ("16:00", 3, "Usually busier at this time"),
        ("18:00", 40, "Usually quieter at this time"),
        ("18:00", 10, "Usually quiet for the rest of the day"),
    ],
)
def test_the_sentence_follows_the_curve(clock, people, sentence):
    assert seen(people, now=at(f"2026-03-11 {clock}")).sentence == sentence


def test_yesterdays_curve_is_not_shown():
    assert seen(9, now=at("2026-03-12 00:01")).today == ()


def test_empty_one_and_two_give_the_same_bytes_now_and_as_a_habit():
    def answers(people):
        def habit(time):
            return people if time < NOW else usual(time)

        office = reader(people, "office", expected=lambda _: people, capacity=3)
        return everything(reader(1, "hall"), office, reader(people, "lab", expected=habit))

    assert answers(0) == answers(1) == answers(2) != answers(6)


def test_one_person_does_not_move_the_curve_of_a_real_forecast(tmp_path):
    def status(people):
        room = regular_room(tmp_path / f"{people}.db", room={"timezone": "Europe/Prague", "capacity": 20})
        for seconds in range(300, 1201, 300):
            room.counter.publish(make_tick(devices=people, time=NOW + seconds))
        room.update_forecast()
        return room.status()

    empty, two = status(0), status(2)
    assert empty.in_an_hour != two.in_an_hour
    assert PublicRoom.of(empty) == PublicRoom.of(two)
    assert max(each.share or 0 for each in PublicRoom.of(two).today) > 1


def test_the_json_may_be_read_by_any_site_and_sets_no_cookie():
    with serving(routes_of(*library())) as server:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{server.url}/busy.json?floor=1") as response:
            answer, headers = json.load(response), response.headers
    assert (headers["Access-Control-Allow-Origin"], headers["Set-Cookie"]) == ("*", None)
    assert (answer["format_version"], len(answer["rooms"])) == (1, 4)
    first = answer["rooms"][0]
    assert first.pop("today")[12] == {"time": "2026-03-11T14:00:00+01:00", "level": "full", "share": 1.4}
    assert first == {
        "id": "r4",
        "name": "Main reading room",
        "floor": "1",
        "level": "busy",
        "share": 0.75,
        "sentence": "Usually quieter after 18:30",
        "opens": None,
    }


def test_a_name_stays_text():
    assert not any("<b>" in text for text in everything(reader(9, name="Lab <b>", floor="<b>"))[:3])


@pytest.mark.parametrize("name", ["office", "head's OFFICE"])
def test_a_room_that_is_left_out_is_like_none(name):
    rooms = reader(9, "hall"), reader(9, "office", name="Head's office", public={"leave_out": name})
    assert everything(*rooms) == everything(rooms[0])
    with serving(routes_of(*rooms)) as server:
        assert http_get(f"{server.url}/?room=office") == http_get(f"{server.url}/?room=cellar")
        assert http_get(f"{server.url}/?room=office")[0] == 404


def test_the_only_room_can_be_left_out():
    assert not any("Lab" in text for text in everything(reader(9, name="Lab", public={"leave_out": "Lab"})))


def test_a_rooms_own_file_can_leave_it_out(tmp_path):
    (tmp_path / "office.toml").write_text('[public]\nleave_out = "office"')
    rooms = Site.load(None, {"fusion.rooms": f"hall,office={tmp_path}/office.toml"}, is_hub=True).by_room()
    assert rooms["office"].public.leave_out == ("office",)


def test_a_slip_in_a_name_to_leave_out_is_refused():
    with pytest.raises(UserError, match="no room ofice; choose among office"):
        routes_of(reader(9, "office", public={"leave_out": "ofice"}))


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [("listen", "9804", "HOST:PORT"), ("url", "example.org", "https://"), ("key_file", "key", "needs both")],
)
def test_a_bad_setting_is_refused(setting, value, words):
    with pytest.raises(UserError, match=f"public.*{words}"):
        settings_from({f"public.{setting}": value})


def test_the_port_is_off_by_default_and_names_its_own_settings(tmp_path):
    assert public_server(PublicSettings(), []) is None
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match=r"public\.listen"):
        public_server(PublicSettings(listen=f"127.0.0.1:{taken.getsockname()[1]}"), [])
    with pytest.raises(UserError, match=r"public\.cert_file"):
        public_server(PublicSettings(listen="127.0.0.1:0", cert_file=tmp_path, key_file=tmp_path), [])


def test_many_readers_cost_one_reading_and_slow_ones_keep_nobody_out(monkeypatch):
    monkeypatch.setattr(routes, "FRESH_SECONDS", 600)
    room, readings = reader(9), []
    server = public_server(PublicSettings(listen="127.0.0.1:0"), [lambda: readings.append(1) or room()])
    readings.clear()
    with running(server.serve_until), ExitStack() as stack:
        address = server.listener.getsockname()
        slow = [stack.enter_context(socket.create_connection(address)) for _ in range(2 * MAX_CONNECTIONS)]
        assert [http_get(server.url + path)[0] for path in PATHS] == [200] * 4
        slow[0].sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert slow[0].recv(12) == b"HTTP/1.1 200"
    assert len(readings) == 1


def test_a_busy_port_pauses_to_leave_the_processor_to_the_count(monkeypatch):
    clocks = SimpleNamespace(monotonic=lambda: 0, thread_time=count().__next__)
    monkeypatch.setattr("sniffd.web.server.time", clocks)
    server, pauses = public_server(PublicSettings(listen="127.0.0.1:0"), []), []
    server.serve_until(SimpleNamespace(wait=pauses.append, is_set=lambda: bool(pauses)))
    assert pauses == [4, 4]  # each second of work is spread over four


def test_the_daemon_serves_it_apart_from_the_staff(start_daemon, tmp_path):
    public, settings = f"127.0.0.1:{free_port()}", tmp_path / "sniffd.toml"
    settings.write_text(f'[room]\ncapacity = 5\n[public]\nlisten = "{public}"')
    daemon = start_daemon("replay", FIXTURES / "crowd.pcap.gz", "--config", settings, "--speed", 300)
    eventually(lambda: '"level":"full"' in http_get(f"http://{public}/busy.json")[1])
    for path in "/metrics", "/status.json", "/chart.json", "/report.csv", "/healthz", "/sign.html":
        assert (daemon.get(path)[0] != 404, http_get(f"http://{public}{path}")[0]) == (True, 404)
    assert [http_post(f"http://{public}{path}", {})[0] for path in ("/", "/head-counts/add")] == [405, 404]
    assert daemon.stop() == 0
