"""The page /backup of a running daemon."""

import http.client
import shutil
import time
from urllib.parse import urlsplit

import pytest

from sniffd.daemon.accounts import Accounts, Right
from sniffd.daemon.site import Site
from sniffd.web.staff.backup import backup_routes
from tests.support.backups import back_up, card, members, read_only, restore, used_sensor
from tests.support.browser import accessibility_faults, await_text, click, emulate, submit, texts
from tests.support.http_server import serving_as_installed
from tests.support.https import TRUSTING
from tests.support.live_daemon import patched
from tests.support.owner import PASSWORD, TOKEN, Visitor
from tests.support.program import eventually, needs


@pytest.fixture
def backup(tmp_path):
    return back_up(used_sensor(tmp_path / "old"))


def room_name(owner):
    return owner.get("/status.json")["room"]["name"]


@needs("chromium", "chromedriver")
def test_an_owner_restores_downloads_and_puts_back(browser, owner, backup, tmp_path):
    emulate(browser, 390, 800)
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path / "downloads")}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    owner.lend_session(browser)
    browser.get(f"{owner.daemon.url}/backup")
    submit(browser, "#restore", {})
    await_text(browser, "#file-error", "Choose a backup first.")
    submit(browser, "#restore", {"file": str(tmp_path / "old" / "history.db")})
    await_text(browser, "#restore .problem", "This file is a history alone")

    submit(browser, "#restore", {"file": str(backup)})
    await_text(browser, "#restored", "with 12 head counts")
    assert room_name(owner) == "Café 6"
    assert "aa:bb" not in browser.page_source

    submit(browser, "#make", {"secrets": True})
    await_text(browser, "#make .good", "It holds secrets")
    [saved] = eventually(lambda: list(tmp_path.glob("downloads/sniffd-café-6-*.zip")))
    assert members(saved).keys() == members(backup).keys() | {"accounts.json"}
    for scheme in ("dark", "light"):
        emulate(browser, 390, 800, scheme)
        assert accessibility_faults(browser) == []
    assert browser.execute_script("return document.documentElement.scrollWidth") == 390

    click(browser, '[data-name="history.keep_days"] button')
    assert "the last 400 days are deleted" in browser.switch_to.alert.text
    browser.switch_to.alert.dismiss()
    assert texts(browser, '[data-name="calibration"]')
    click(browser, '[data-name="calibration"] button')
    browser.switch_to.alert.accept()
    eventually(lambda: texts(browser, "#brought") and not texts(browser, '[data-name="calibration"]'))

    click(browser, "#kept button")
    await_text(browser, "#restored", "is back")
    assert room_name(owner) is None
    click(browser, "#kept .delete")
    browser.switch_to.alert.accept()
    eventually(lambda: texts(browser, "#make") and not texts(browser, "#kept"))
    assert list(tmp_path.rglob("*.before-*")) == []
    assert "Traceback" not in owner.daemon.log


def begin_upload(visitor, size, **headers):
    connection = http.client.HTTPSConnection(
        urlsplit(visitor.daemon.url).netloc, timeout=60, context=TRUSTING
    )
    cookie = "; ".join(f"{each.name}={each.value}" for each in visitor._cookies.cookiejar)
    sent = {"Content-Type": "application/zip", "Content-Length": size, "Cookie": cookie} | headers
    connection.request("POST", "/backup/restore", headers=sent)
    return connection


def test_only_an_owner_has_a_part_in_it(owner, new_site):
    Accounts(new_site).add("desk", PASSWORD, Right.COUNT_HEADS)
    owner.daemon.stop()
    owner.daemon.start()
    owner.await_restart()
    desk = Visitor(owner.daemon)
    assert desk.sign_in("desk") == 200
    owner.ask("/backup/make", {})
    download = eventually(lambda: owner.get("/backup/progress.json").get("download"))
    for path in ("/backup", "/backup/progress.json", f"/{download}"):
        assert desk.ask(path)[0] == 403
    for action in ("make", "check-size", "put-back", "delete-kept", "drop-setting"):
        assert desk.ask(f"/backup/{action}", {})[0] == 403
    # Each is answered before a byte of the file is sent.
    for visitor, size, headers, status in (
        (Visitor(owner.daemon), 10**6, {}, 401),
        (Visitor(owner.daemon), 10**6, {"Authorization": f"Bearer {TOKEN}"}, 403),
        (desk, 10**6, {}, 403),
        (owner, 10**6, {"Sec-Fetch-Site": "cross-site"}, 403),
        (owner, 10**6, {"Content-Type": "text/plain"}, 415),
        (owner, 10**12, {}, 413),
    ):
        with begin_upload(visitor, size, **headers).getresponse() as answer:
            assert answer.status == status


def test_an_upload_may_be_slow_and_holds_no_backup_up(tap, new_site, settings_file, start_daemon, backup):
    impatient = patched("import sniffd.web.server; sniffd.web.server.CLIENT_TIMEOUT_SECONDS = 0.5")
    owner = Visitor.as_owner(start_daemon("run", "--config", settings_file, prefix=impatient), new_site)
    content = backup.read_bytes()
    broken = begin_upload(owner, len(content))
    broken.send(content[:100])
    assert owner.ask("/backup/make", {})[0] == 202
    eventually(lambda: owner.get("/backup/progress.json").get("download"))
    broken.close()

    slow = begin_upload(owner, len(content))
    for part in (content[:100], content[100:]):
        time.sleep(0.8)
        slow.send(part)
    with slow.getresponse() as answer:
        assert answer.status == 202
    eventually(lambda: "Café 6" in str(owner.ask("/status.json")))


def test_a_card_that_has_turned_read_only_is_backed_up(tmp_path):
    site = Site.load(used_sensor(tmp_path / "old"), {})
    with serving_as_installed(backup_routes(site), site.folder) as server, read_only(tmp_path / "old"):
        server.user.ask("/backup/make", {})
        eventually(lambda: not site.backup_job.is_working)
        assert "12 head counts" in str(server.user.get("/backup/progress.json"))
    backup = shutil.move(site.backup_job.download, tmp_path / "lab.zip")
    assert "12 head counts" in restore(backup, card(tmp_path / "new"))


@pytest.mark.parametrize("is_sent", [False, True])
def test_an_account_that_is_removed_during_its_restore_changes_nothing(
    tmp_path, backup, monkeypatch, is_sent
):
    """While the file arrives, or while it is checked."""
    site, content = Site.load(card(tmp_path / "new"), {}), backup.read_bytes()
    with serving_as_installed(backup_routes(site), site.folder) as server:

        def remove_account(*_):
            server.access.accounts.all = []
            return []

        monkeypatch.setattr("sniffd.daemon.backup.restoring._about_accounts", remove_account)
        upload = begin_upload(server.user, len(content))
        upload.send(content[:100])
        if not is_sent:
            server.user.get("/backup/progress.json")
            remove_account()
        upload.send(content[100:])
        with upload.getresponse() as answer:
            assert answer.status == (202 if is_sent else 401)
        eventually(lambda: not site.backup_job.is_working)
    assert ("may no longer" in str(site.backup_job.result)) == is_sent
    assert not site.restarting.is_set()
    assert list(site.folder.parent.glob("history*")) == []
