"""What the pages say and offer must fit what has happened, and who is looking."""

import pytest

from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, await_text, click, fill, submit, texts
from tests.support.hub import hub_rooms, hub_routes
from tests.support.program import eventually, needs
from tests.support.ticks import counting_room, make_tick

pytestmark = needs("chromium", "chromedriver")


@pytest.fixture
def room(tmp_path):
    return counting_room(make_tick(warnings=["partial_window"]), history=tmp_path / "history.db")


@pytest.fixture
def site(visit, room, tmp_path):
    """With its settings page open."""
    site = Site.load(None, {"state.folder": tmp_path / "state"})
    visit(staff_routes([room], site=site), "#week dd", path="/settings", state_folder=site.folder)
    return site


def test_the_week_is_shown_as_it_was_read_before_it_is_saved(browser, site):
    assert texts(browser, "#week dd") == ["all day"] * 7
    fill(browser, "#room", {"room.opening_hours": "Mon-Fri 9-5"})
    await_text(browser, "#week", "write 9am-5pm or 9am-5am")
    fill(browser, "#room", {"room.opening_hours": "Mon-Fri 9am-5\nSat 07:00-04:00"})
    week = ["09:00 to 17:00"] * 5 + ["07:00 to 04:00 the next day", "closed"]
    eventually(lambda: texts(browser, "#week dd") == week)
    assert site.settings.room.opening_hours == ()
    assert accessibility_faults(browser) == []


def test_saved_stands_only_for_what_was_just_saved(browser, site):
    submit(browser, "#room", {"room.name": "Lab"})
    await_text(browser, "#room .outcome", "Saved.")
    submit(browser, "#mqtt", {"mqtt.host": "no such:host"})
    await_text(browser, '[id="mqtt.host-error"]', "only the broker's name")
    assert texts(browser, ".outcome.good:not(:empty)") == []
    submit(browser, "#room", {})
    await_text(browser, "#room .outcome", "Nothing was changed.")


def test_an_empty_head_count_is_not_saved_and_remove_keeps_the_focus(browser, visit, room):
    visit(staff_routes([room]), "#head-count:not([hidden])")
    browser.find_element("id", "people").send_keys("7\n")
    await_text(browser, "#outcome", "Saved: 7 people")
    eventually(
        lambda: (
            browser.find_element("id", "people").send_keys("\n")
            or "Enter the" in texts(browser, "#outcome")[0]
        )
    )
    browser.find_element("name", "remove").send_keys("\n")
    await_text(browser, "#outcome", "Removed")
    assert browser.switch_to.active_element.text == "Undo"
    browser.switch_to.active_element.send_keys("\n")
    await_text(browser, "#outcome", "Restored")
    assert browser.switch_to.active_element.text.startswith("HEAD COUNTS")


def test_a_viewer_is_offered_nothing_to_press_but_the_chart_and_the_way_to_health(browser, visit, room):
    visit(staff_routes([room]), "#obstacle:not(:empty)", right=Right.LOOK)
    click(browser, "#limit-fold summary")
    await_text(browser, "#limit-now", "Reach")
    shown = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).length"
    assert browser.execute_script(shown, "main .card:not(.history) button") == 0
    click(browser, "#state a")
    assert browser.switch_to.active_element.text.startswith("HEALTH")
    visit(hub_routes(), "#attention li", right=Right.LOOK)
    assert texts(browser, "a[href=head-counts]") == []


def test_a_refused_report_is_a_page_for_a_person_and_a_line_for_a_script(browser, visit, room):
    room.save()
    server = visit(staff_routes([room]), "[role=alert]", path=(path := "/report.html?from=<b>soon"))
    assert "<b>soon" in texts(browser, "[role=alert]")[0]
    assert texts(browser, "main a") == ["Back to the counts"]
    status, text = server.user.ask(path)
    assert (status, text.count("\n")) == (400, 1)


def test_the_weeks_chart_is_asked_for_again_when_the_settings_change(browser, visit, room):
    visit(staff_routes([room]))
    day = texts(browser, "#span")
    click(browser, "[data-span=week]")
    eventually(lambda: texts(browser, "#span") != day)
    assert texts(browser, "#marks .closed") == []
    room.change_settings(room.settings.changed(room={"opening_hours": ("Sun 10-12",)}))
    await_text(browser, "#marks", "Closed")


def test_an_open_overview_follows_a_room_to_another_floor(browser, visit):
    *_, hall = rooms = hub_rooms()
    visit(hub_routes(rooms), "#attention li")
    hall.change_settings(hall.settings.changed(room={"floor": "Basement"}))
    eventually(lambda: texts(browser, ".floor h2, .floor strong")[:4] == ["Basement", "8", "Floor 2", "25"])


def test_health_names_a_clash_at_the_broker(browser, visit):
    visit(staff_routes(hub_rooms(), mqtt_warnings=lambda: {"cafe": "It has a namesake."}), "#attention li")
    assert "Cafe: It has a namesake." in texts(browser, "#attention li")
