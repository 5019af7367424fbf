"""What is sent when, to a real webhook, by a clock that the test turns."""

import json
import shutil
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace

import pytest

from sniffd.daemon.notifying import notifying_chore
from sniffd.daemon.site import Site
from sniffd.outputs.notifications.notifier import TOLD_FILE, Notifier
from sniffd.outputs.status import Reception
from sniffd.settings.resolver import Configuration
from tests.reports.test_report import MONDAY
from tests.support.history import stored_tick, write_history
from tests.support.inboxes import Webhook
from tests.support.program import STORED, eventually
from tests.support.ticks import counting_room, make_tick, show

DEAF = Reception("the adapter is gone")


class Building:
    """Its time begins at midnight on MONDAY."""

    def __init__(self, folder, hooks, rooms, **settings):
        self.folder, self.rooms, self.seconds = folder, rooms, 0
        for room in rooms:
            room.status = lambda read=room.status: replace(read(), now=MONDAY + self.seconds)
        self.restart()
        values = {"send_to": [f"webhook+{hook.url}/secret-path" for hook in hooks], **settings}
        self.site.change({f"notifications.{key}": value for key, value in values.items()})

    def restart(self):
        self.site = Site(Configuration(), self.folder)
        self.site.notifier = Notifier(self.folder, lambda: self.seconds)
        self.site.rooms = self.rooms
        [self.look] = notifying_chore(self.site, lambda work: work()).steps
        self.site.rooms = ()  # so that a change of its settings leaves theirs alone

    def run(self, minutes, step=1):
        for _ in range(0, minutes, step):
            self.look()
            for sender in self.site.notifier.senders.values():
                sender.join()
            self.seconds += 60 * step


def lab(*ticks, title="Lab", name="", history=None, **settings):
    settings = {"room": {"name": title, "timezone": "UTC", **settings}}
    return counting_room(*ticks or [make_tick()], settings=settings, name=name, history=history)


def test_a_fault_waits_out_a_blip_is_told_once_through_restarts_and_ends_with_an_all_clear(tmp_path, hook):
    building = Building(tmp_path, [hook], [room := lab()])
    for reception, minutes in (DEAF, 9), (Reception(), 1), (DEAF, 12):
        room.reception = reception
        building.run(minutes)
    assert hook.posted == []
    building.run(1)
    assert hook.posted[0]["message"].splitlines() == [
        "Lab hears nothing, since Mon 10 Mar 00:10.",
        "Check that its sensor has power, and that the Wi-Fi adapter is plugged in. "
        "The cause: the adapter is gone.",
    ]
    for reception, minutes in (DEAF, 20), (Reception(), 4), (DEAF, 20), (Reception(), 20), (Reception(), 20):
        building.restart()
        room.reception = reception
        building.run(minutes)
    assert hook.subjects == ["Lab hears nothing", "All clear: Lab is listening again"]
    assert json.loads((tmp_path / TOLD_FILE).read_text())["incidents"] == []


def test_twelve_sensors_that_fail_together_are_one_message_and_so_is_their_return(tmp_path, hook):
    rooms = [lab(title=f"Room {number}", name=f"room-{number:02}") for number in range(12)]
    building, silent = Building(tmp_path, [hook], rooms), {"door": "nothing is heard from it"}
    for room in rooms[:6]:
        room.reception = Reception("none of its sensors can be used", sniffers=silent)
    building.run(1)
    for room in rooms[6:]:
        room.reception = Reception(sniffers=silent | {"desk": None})
        show(room, make_tick(30, warnings=["radio_missing"]))
    building.run(40)
    for room in rooms:
        room.reception = Reception(sniffers={"door": None})
        show(room, make_tick(60))
    building.run(10)
    assert hook.subjects == [
        "Room 0 hears nothing (and 11 more)",
        "All clear: Room 0 is listening again (and 11 more)",
    ]
    assert all(room.settings.room.name in body["message"] for room in rooms for body in hook.posted)


def test_a_full_room_is_not_all_clear_because_its_count_is_lost_or_building_up(tmp_path, hook):
    room = lab(make_tick(devices=30, people=17), capacity=20)
    building = Building(tmp_path, [hook], [room], capacity_percent=80, faults=False)
    building.run(13)
    assert "The estimate is 17 people, and the capacity 20." in hook.posted[0]["message"]
    room.reception = DEAF
    building.run(30)
    room.reception = Reception()
    show(room, make_tick(30, people=6, warnings=["partial_window"]))
    building.run(10)
    assert hook.subjects == ["Lab is over 80% of its capacity"]
    show(room, make_tick(60, people=6))
    building.run(8)
    assert hook.subjects[1:] == ["All clear: Lab is no longer over 80% of its capacity"]


@pytest.mark.parametrize("count", [{"people": 4.9, "devices": 30}, {"devices": 9}])
def test_no_count_of_a_few_is_given(tmp_path, hook, count):
    Building(tmp_path, [hook], [lab(make_tick(**count), capacity=2, opening_hours="Tue 9-17")]).run(33)
    assert [body["message"].splitlines()[1] for body in hook.posted] == [
        "Have a look, and send newcomers to another room.",
        "Have someone look in. A device that was left behind looks the same.",
    ]


def test_what_an_outage_held_up_is_sent_after_it_and_to_nobody_twice(tmp_path, hook, log):
    with Webhook() as broken:
        building, broken.status = Building(tmp_path, [broken, hook], [room := lab()]), 503
        room.reception = DEAF
        building.run(60)
        room.reception = Reception()
        building.run(120)
        assert (len(hook.posted), len(broken.paths)) == (2, 9)
        [failure] = building.site.notifier.failures.values()
        assert "error=503" in failure.answer
        assert (
            log.getvalue().count("a notification by Webhook was not sent; Settings, Notifications says why")
            == 1
        )
        building.restart()
        broken.status = 200
        building.run(60)
    assert [body["message"].splitlines() for body in broken.posted] == [
        [
            "All clear: Lab is listening again, since Mon 10 Mar 01:00.",
            "This could not be sent in time: Lab hears nothing, from Mon 10 Mar 00:00.",
        ]
    ]
    assert (len(hook.posted), building.site.notifier.failures) == (2, {})
    assert "secret-path" not in log.getvalue() + (tmp_path / TOLD_FILE).read_text()


def test_trying_ends_a_day_after_the_fault(tmp_path, hook):
    building, hook.status = Building(tmp_path, [hook], [room := lab()]), 500
    room.reception = DEAF
    building.run(15)
    room.reception = Reception()
    building.run(26 * 60, step=120)
    hook.status = 200
    building.run(120, step=60)
    assert hook.posted == []


def test_a_server_that_hangs_holds_up_neither_the_chore_nor_another_server(tmp_path, hook):
    with Webhook() as slow:
        slow.answering.clear()
        building = Building(tmp_path, [slow, hook], [room := lab()])
        room.reception = DEAF
        for building.seconds in range(0, 3600, 60):
            building.look()
        eventually(lambda: hook.posted and slow.paths)
        assert (slow.posted, len(slow.paths)) == ([], 1)
        slow.answering.set()
        building.run(5)
        assert slow.subjects == hook.subjects == ["Lab hears nothing"]


def test_a_record_that_cannot_be_read_or_written_stops_nothing(tmp_path, hook):
    (tmp_path / TOLD_FILE).mkdir()
    building = Building(tmp_path, [hook], [room := lab()])
    room.reception = DEAF
    building.run(40)
    assert hook.subjects == ["Lab hears nothing"]


def test_a_stored_record_of_format_1_is_told_to_a_new_destination_and_ended(tmp_path, hook):
    shutil.copy(STORED / "notifications-v1.json", tmp_path / TOLD_FILE)
    Building(tmp_path, [hook], [lab()]).run(8)
    assert hook.subjects == ["Lab hears nothing", "All clear: Lab is listening again"]


def summed_rooms(path, **devices):
    """Each room has those devices for one hour in six, since two weeks before MONDAY."""
    for name, count in devices.items():
        hours = range(-14 * 24, 0)
        ticks = [stored_tick(MONDAY + 3600 * (at + 1), count * (at % 6 == 0), 3600) for at in hours]
        write_history(path, ticks, room=name, name=name.title())
    return [lab(title=name.title(), name=name, history=path) for name in devices]


def test_each_summary_is_sent_once_and_gives_no_count_of_a_few(tmp_path, hook):
    rooms = summed_rooms(tmp_path / "hub.db", hall=30, office=3)
    building = Building(tmp_path, [hook], rooms, weekly_summary=True, monthly_summary=True)
    building.run(7 * 60, step=60)
    assert hook.subjects == [
        "Occupancy from 2025-02-24 to 2025-03-02",
        "Occupancy from 2025-02-01 to 2025-02-28",
    ]
    for _ in range(2):
        building.restart()
        building.run(2)
    [summary] = hook.posted[2:]
    assert summary["message"].splitlines() == [
        "Hall: 840 device-hours. The mean was under 10 devices, and the peak 30, on Mon 3 Mar at 01:00. "
        "100% of the open time has a count.",
        "Left out, with never more than a few people: Office.",
    ]
    [attached] = summary["attachments"]
    report = b64decode(attached["base64"]).decode()
    assert (attached["filename"], "Hall" in report, "Office" in report) == (
        "occupancy-2025-03-03.html",
        True,
        False,
    )


def test_the_summary_of_one_small_office_has_no_figure_and_no_report(tmp_path, hook):
    Building(tmp_path, [hook], summed_rooms(tmp_path / "db", office=3), weekly_summary=True).run(1)
    assert [(body["message"], body["attachments"]) for body in hook.posted] == [
        ("Left out, with never more than a few people: Office.", [])
    ]


def test_apprise_is_not_loaded_until_something_is_sent(tmp_path):
    program = """
import sys, pathlib
from sniffd.cli.serve import Site, notifying_chore
from sniffd.settings.resolver import Configuration
site = Site(Configuration(), pathlib.Path(sys.argv[1]))
site.change({"notifications.send_to": ["webhook+http://127.0.0.1:1/"]})
notifying_chore(site, None).steps[0]()
sys.exit("apprise" in sys.modules or "requests" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
