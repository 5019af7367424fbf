"""From the page to a real mail server and a real webhook."""

import os
import sys
import time
import zipfile

import pytest

from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.outputs.notifications.notifier import Failure
from sniffd.settings.resolver import Configuration
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, await_text, click, emulate, fill, submit, texts
from tests.support.history import stored_tick, write_history
from tests.support.http_server import serving_as_installed
from tests.support.inboxes import MailServer, Webhook
from tests.support.owner import Visitor
from tests.support.program import eventually, needs, sniffd
from tests.support.ticks import counting_room

NAME, PASSWORD, PATH = "<b>Café</b> & co", "the mail's p@ssword", "/the-hook-s-secret"
MAIL = {"service": "email", "to": "desk@example.org", "server": "127.0.0.1", "username": "me@example.org"}
# The real command, except that the notifier reads its seconds off the size of a file.
HURRIED = """
import os, runpy, sys
from sniffd.daemon import notifying
from sniffd.outputs.notifications.notifier import Notifier
notifying.LOOK_EVERY_SECONDS = 0.05
Notifier.__init__.__defaults__ = (lambda: os.path.getsize(os.environ["CLOCK"]),)
del sys.argv[1:4]
runpy.run_module("sniffd", run_name="__main__")
"""


@needs("chromium", "chromedriver", "openssl")
def test_from_the_page_to_a_mail_and_a_webhook_through_a_restart_and_an_outage_of_each(
    tap, browser, new_site, settings_file, start_daemon, tmp_path, monkeypatch
):
    now = int(time.time())
    write_history(
        tmp_path / "history.db", [stored_tick(now - 3600 * at, 20, 3600) for at in range(400, 0, -1)]
    )
    with MailServer(tmp_path, PASSWORD) as mail, Webhook() as hook:
        (clock := tmp_path / "clock").touch()
        monkeypatch.setenv("CLOCK", str(clock))
        monkeypatch.setenv("SSL_CERT_FILE", str(mail.certificate))
        daemon = start_daemon(
            "--verbose", "run", "--config", settings_file, prefix=[sys.executable, "-c", HURRIED]
        )
        owner = Visitor.as_owner(daemon, new_site)
        assert owner.ask("/settings", {"values": {"room.name": NAME}})[0] == 200

        def as_time_passes(condition):
            eventually(lambda: condition() or os.truncate(clock, clock.stat().st_size + 120))

        def await_failures(count):
            as_time_passes(lambda: owner.get("/notifications").count("Sending fails") == count)
            assert ("Notifications are not getting through" in owner.get("/")) == bool(count)

        emulate(browser, 390, 800)
        owner.lend_session(browser)
        browser.get(f"{daemon.url}/settings")
        click(browser, 'a[href="notifications"]')
        click(browser, "#destination summary")
        fill(browser, "#destination", MAIL | {"port": str(mail.port), "password": "wrong"})
        click(browser, "#test")
        await_text(browser, "#destination .outcome", "535 5.7.8 Authentication credentials invalid")
        submit(browser, "#destination", {"password": PASSWORD})
        await_text(browser, "#destinations li", "E-mail to desk@example.org")
        submit(browser, "#destination", {"service": "webhook", "address": f" {hook.url}{PATH} "})
        await_text(browser, "#destinations li", "Webhook, at 127.0.0.1")
        for row, inbox in enumerate([mail, hook], 1):
            click(browser, f'#destinations li:nth-child({row}) [value="test"]')
            eventually(lambda inbox=inbox: inbox.subjects == ["A test from sniffd"])
            await_text(browser, "#destinations .outcome", "The server accepted the test")
        submit(browser, "#topics", {"notifications.weekly_summary": True})
        eventually(lambda: len(mail.subjects) == len(hook.subjects) == 2)
        [report] = mail.messages[1].iter_attachments()
        assert b"&lt;b&gt;Caf" in report.get_payload(decode=True)

        mail.stop()
        tap.unplug()
        await_failures(1)
        as_time_passes(lambda: hook.subjects[2:])
        browser.refresh()
        assert texts(browser, ".failure") == ["Sending fails, and is tried again: Connection refused"]
        seen = daemon.log + browser.page_source
        assert "starting again" not in seen

        assert daemon.stop() == 0
        daemon.start()
        mail.start()
        eventually(lambda: mail.subjects[2:])
        hook.stop()
        tap.plug_in()
        eventually(lambda: "sniffd_devices" in daemon.metrics())
        as_time_passes(lambda: mail.subjects[3:])
        await_failures(1)
        hook.start()
        await_failures(0)

    assert mail.subjects == hook.subjects
    assert mail.subjects[1].startswith("Occupancy from ")
    assert mail.subjects[2:] == [f"{NAME} hears nothing", f"All clear: {NAME} is listening again"]
    assert sniffd("backup", tmp_path / "backup.zip", "--config", settings_file).returncode == 0
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        seen += daemon.log + str([backup.read(name) for name in backup.namelist()])
    assert "notifications.weekly_summary" in seen
    assert [secret for secret in ("p@ssword", "p%40ssword", PATH) if secret in seen] == []


@pytest.fixture
def site(tmp_path):
    return Site(Configuration(), tmp_path)


@pytest.fixture
def user(site):
    with serving_as_installed(staff_routes([counting_room()], site=site), site.folder) as server:
        yield server.user


@needs("chromium", "chromedriver")
def test_the_page_fits_a_phone_and_is_accessible(site, visit, browser):
    site.change(
        {"notifications.send_to": [f"email+ssl://127.0.0.1/?to={'a' * 60}@example.org&from=b@example.org"]}
    )
    site.notifier.failures[site.settings.notifications.destinations[0].id] = Failure("<b>" + "no" * 99, 1, 0)
    emulate(browser, 390, 800)
    visit(
        staff_routes([counting_room()], site=site),
        ".failure",
        path="/notifications",
        state_folder=site.folder,
    )
    assert "<b>nono" in texts(browser, ".failure")[0]
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    assert accessibility_faults(browser) == []


def test_each_recipient_is_added_once_and_can_be_removed(site, user):
    form = MAIL | {"to": "a@example.org; b+c@example.org, a@example.org", "password": PASSWORD}
    assert [user.ask("/notifications/add", form)[0] for _ in range(2)] == [200, 200]
    first, second = site.settings.notifications.destinations
    assert user.ask("/notifications/remove", {"id": first.id})[0] == 200
    assert site.settings.notifications.destinations == [second]
    assert "E-mail to b+c@example.org" in user.get("/notifications")
    assert "has been removed" in user.ask("/notifications/test", {"id": first.id})[1]


def test_a_slip_stands_beside_its_field(site, user):
    slips = [
        ("to", {"to": "desk"}),
        ("server", {"server": "smtp://127.0.0.1:25"}),
        ("port", {"port": "70000"}),
        ("password", {"password": ""}),
        ("password", {"password": "café"}),
        ("security", {"security": "insecure"}),
        ("sender", {"username": "me"}),
        ("address", {"service": "slack", "address": "http://127.0.0.1/"}),
    ]
    for field, slip in slips:
        status, answer = user.ask("/notifications/add", MAIL | {"password": PASSWORD} | slip)
        assert (status, list(answer["errors"])) == (400, [field])
    assert site.settings.notifications.send_to == ()


def test_only_an_owner_may_use_the_page(site):
    routes = staff_routes([counting_room()], site=site)
    with serving_as_installed(routes, site.folder, Right.COUNT_HEADS) as server, Webhook() as hook:
        form = {"service": "webhook", "address": hook.url}
        assert {server.user.ask(f"/notifications/{act}", form)[0] for act in ("add", "test", "remove")} == {
            403
        }
        assert "Where they go" not in server.user.ask("/notifications")[1]
    assert hook.paths == []
