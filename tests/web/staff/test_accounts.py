"""Changing accounts, and what that does to whoever uses them."""

import http.client
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sniffd.daemon.accounts import ACCOUNTS_FILE, Accounts, PasswordHash, Right
from sniffd.daemon.site import Site
from sniffd.settings.http import HttpSettings
from sniffd.web.access import Access
from sniffd.web.owner_code import new_code
from sniffd.web.public.routes import public_server
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, await_text, click, emulate, submit
from tests.support.http_server import serving_as_installed
from tests.support.https import TOKEN, TRUSTING
from tests.support.owner import NAME, PASSWORD, Visitor
from tests.support.program import STORED, eventually, free_port, needs, opener, running
from tests.support.public_rooms import reader
from tests.support.ticks import counting_room, make_tick

in_a_browser = needs("chromium", "chromedriver")
OTHER_PASSWORD = "some other words"


@pytest.fixture
def server(new_site, settings_file, tmp_path):
    room = counting_room(make_tick(), history=tmp_path / "room.db")
    routes = staff_routes([room], site=Site.load(settings_file, {}))
    with serving_as_installed(routes, new_site) as server:
        yield server


def add(server, name, right):
    """Someone who is signed in to the new account."""
    access, visitor = server.access, Visitor(server)
    assert server.user.ask("/accounts", {"name": name, "password": PASSWORD, "right": right})[0] == 200
    visitor.keep_cookie(access.cookie_name, access.sessions.begin(access.accounts.named(name).login))
    return visitor


def test_a_name_is_taken_once_and_a_right_and_a_password_each_change_alone(server):
    desk, owner, accounts = add(server, "Desk", "look"), server.user, server.access.accounts
    before = accounts.all
    status, answer = owner.ask("/accounts", {"name": "desk ", "password": OTHER_PASSWORD, "right": "look"})
    assert (status, "Desk already" in answer["errors"]["name"], accounts.all) == (400, True, before)

    assert desk.ask("/settings")[0] == 403
    assert owner.ask("/change-account", {"name": "desk", "right": "change_settings"})[0] == 200
    assert (desk.ask("/settings")[0], accounts.named("Desk").password) == (200, before[1].password)
    assert owner.ask("/change-account", {"name": "desk", "password": ""})[0] == 400
    assert owner.ask("/change-account", {"name": "desk", "password": OTHER_PASSWORD})[0] == 200
    assert (desk.ask("/settings")[0], desk.sign_in("desk", OTHER_PASSWORD)) == (401, 200)
    assert accounts.owners() == [NAME, "Desk"]
    assert owner.ask("/change-account", {"name": "nobody", "right": "look"})[0] == 400


@pytest.mark.parametrize("how", ["removed", "new password", "gone from the file"])
@pytest.mark.parametrize("sessions", ["state-v1/sessions.json", "sessions-v2.json"])
def test_an_account_that_comes_back_brings_no_session_back(tmp_path, monkeypatch, sessions, how):
    def start():
        return Access(HttpSettings(), tmp_path).accounts

    monkeypatch.setattr("time.time", lambda: 1_772_700_000)
    backup = STORED / "state-v1" / ACCOUNTS_FILE
    shutil.copy(backup, tmp_path)
    shutil.copy(STORED / sessions, tmp_path / "sessions.json")
    owner, _, display = start().logins()
    stays = start().sessions.begin(owner)
    assert start().sessions.holds("a-made-up-cookie", display)
    if how == "removed":
        start().remove("display")
    elif how == "new password":
        start().change("display", OTHER_PASSWORD)
    else:
        (tmp_path / ACCOUNTS_FILE).write_text(backup.read_text().replace('"display"', '"another"'))
        start()
    shutil.copy(backup, tmp_path)
    assert not start().sessions.holds("a-made-up-cookie", display)
    assert start().sessions.holds(stays, owner)


@pytest.mark.parametrize(
    ("loss", "change", "status"), [("/accounts/remove", {}, 401), ("/change-account", {"right": "look"}, 403)]
)
def test_a_right_that_is_lost_while_the_request_arrives_changes_nothing(server, loss, change, status):
    cookie = add(server, "deputy", "change_settings").cookie()
    body = json.dumps({"name": "mine", "password": PASSWORD, "right": "change_settings"}).encode()
    headers = {"Content-Type": "application/json", "Content-Length": len(body)}
    slow = http.client.HTTPSConnection(*server.listener.getsockname(), timeout=60, context=TRUSTING)
    slow.request("POST", "/accounts", body[:9], headers | {"Cookie": f"{cookie.name}={cookie.value}"})
    assert server.user.ask(loss, {"name": "deputy", **change})[0] == 200
    slow.send(body[9:])
    with slow.getresponse() as answer:
        assert (answer.status, server.access.accounts.owners()) == (status, [NAME])


def test_an_upload_whose_account_is_removed_meanwhile_restores_nothing(server, new_site):
    cookie, backup = (
        add(server, "deputy", "change_settings").cookie(),
        (STORED / "backup-v1.zip").read_bytes(),
    )
    headers = {"Content-Type": "application/zip", "Content-Length": len(backup)}
    slow = http.client.HTTPSConnection(*server.listener.getsockname(), timeout=60, context=TRUSTING)
    slow.request("POST", "/backup/restore", backup[:9], headers | {"Cookie": f"{cookie.name}={cookie.value}"})
    assert server.user.ask("/accounts/remove", {"name": "deputy"})[0] == 200
    slow.send(backup[9:])
    with slow.getresponse() as answer:
        assert (answer.status, [account.name for account in Accounts(new_site).all]) == (401, [NAME])


def test_a_repeated_wrong_password_costs_one_hash_and_keeps_nobody_out(server, monkeypatch):
    hashed_on, matches = [], PasswordHash.matches
    monkeypatch.setattr(
        PasswordHash, "matches", lambda *a: hashed_on.append(threading.get_ident()) or matches(*a)
    )
    passwords = [OTHER_PASSWORD] * 48 + [PASSWORD]
    with ThreadPoolExecutor(24) as clients:
        statuses = list(clients.map(lambda password: Visitor(server).sign_in(NAME, password), passwords))
    assert (statuses, len(hashed_on), len(set(hashed_on))) == ([400] * 48 + [200], 2, 1)
    assert server.user.ask("/change-account", {"name": NAME, "password": OTHER_PASSWORD})[0] == 200
    assert Visitor(server).sign_in(NAME, OTHER_PASSWORD) == 200


@pytest.mark.parametrize("origin", ["http://[", "https://[", "null"])
@pytest.mark.parametrize("more", [{}, {"Host": "["}, {"Sec_Fetch_Site": "same-origin"}])
def test_an_origin_that_is_no_address_is_refused(server, origin, more):
    typed = {"code": "", "name": NAME, "password": PASSWORD}
    paths = ("/first-password", "/sign-in", "/accounts")
    assert {server.user.ask(path, typed, Origin=origin, **more)[0] for path in paths} == {403}


@in_a_browser
def test_a_new_code_offers_the_owner_and_replaces_the_lost_password(browser, server, new_site):
    lost = add(server, "Zoë M", "change_settings")
    assert lost.ask("/accounts/remove", {"name": NAME})[0] == 200
    code, stranger = new_code(new_site), Visitor(server)
    assert "Zo" not in stranger.get("/sign-in") + str(stranger.ask("/first-password/owners", {"code": "7"}))
    _, refusal = stranger.ask("/first-password", {"code": code, "name": NAME, "password": OTHER_PASSWORD})
    assert "type Zoë M" in refusal["errors"]["name"]

    browser.get(f"{server.url}/sign-in#{code}")
    await_text(browser, "#new-name-hint", "is for Zoë M")
    assert accessibility_faults(browser) == []
    submit(browser, "#with-code", {"password": OTHER_PASSWORD})
    await_text(browser, "#sign-out", "Zoë M")
    assert (lost.ask("/")[0], lost.sign_in("Zoë M"), server.access.accounts.owners()) == (401, 400, ["Zoë M"])


@in_a_browser
def test_signing_in_leads_to_the_place_that_was_wanted(browser, server):
    browser.get(f"{server.url}/set-up#limit")
    submit(browser, "#with-password", {"name": NAME, "password": PASSWORD})
    await_text(browser, "#progress", "Step 5")

    browser.get(f"{server.url}/?a=1#limit")
    browser.delete_all_cookies()
    click(browser, "#sign-in")
    submit(browser, "#with-password", {"name": NAME, "password": PASSWORD})
    eventually(lambda: browser.current_url == f"{server.url}/?a=1#limit")


@in_a_browser
def test_accounts_are_added_changed_and_removed_on_a_phone(browser, server):
    def await_saved(holds):
        eventually(holds)
        await_text(browser, "main:not(:has([aria-busy=true])) #accounts .outcome", "Saved")

    accounts, markup = server.access.accounts, '<img src=x> "Lab"'
    emulate(browser, 360, 740)
    server.user.lend_session(browser)
    browser.get(f"{server.url}/accounts")
    submit(browser, "#account", {"name": markup, "password": PASSWORD, "right": "look"})
    await_text(browser, "#accounts li", markup)
    click(browser, "li:last-child [value=change]")
    submit(browser, "#change", {"right": "count_heads"})
    await_saved(lambda: accounts.named(markup).right is Right.COUNT_HEADS)
    click(browser, "li:last-child [value=remove]")
    browser.switch_to.alert.accept()
    await_saved(lambda: not accounts.named(markup))

    click(browser, "[value=change]")
    submit(browser, "#change", {"right": "look"})
    await_text(browser, "#change .outcome", "Nobody could change the settings")
    assert accessibility_faults(browser) == []
    submit(browser, "#change", {"right": "change_settings", "password": OTHER_PASSWORD})
    await_saved(lambda: server.user.ask("/status.json")[0] == 401)
    click(browser, "#sign-out")
    await_text(browser, "h1", "Sign in")
    browser.get(f"{server.url}/settings")
    assert accessibility_faults(browser) == []
    submit(browser, "#with-password", {"name": NAME, "password": OTHER_PASSWORD})
    await_text(browser, "h1", "Settings")


def test_each_account_has_its_right_and_loses_it_when_removed(server):
    visitors = {
        "token": Visitor(server),
        **{right: add(server, right, right) for right in ("look", "count_heads")},
    }
    requests = [("/status.json", None), ("/head-counts/add", {"people": 1}), ("/settings", {"values": {}})]
    requests += [(path, None) for path in ("/settings", "/accounts", "/checkup.json", "/settings/scrape/x")]
    requests += [("/accounts", {"name": "me", "password": PASSWORD, "right": "change_settings"})]
    requests += [("/change-account", {"name": "look", "right": "change_settings"})]
    requests += [("/accounts/remove", {"name": NAME}), ("/settings/test-mqtt", {"values": {}})]
    for right, allowed in (("token", 1), ("look", 1), ("count_heads", 2)):
        statuses = [visitors[right].ask(*each, Authorization=f"Bearer {TOKEN}")[0] for each in requests]
        assert statuses == [200] * allowed + [403] * (len(requests) - allowed)
    assert server.user.ask("/accounts/remove", {"name": "look"})[0] == 200
    assert visitors["look"].ask("/status.json")[0] == 401


def test_a_wall_display_has_no_sign_in_or_certificate_that_could_expire(new_site, settings_file):
    site = Site.load(settings_file, {})
    site.change({"public.listen": f"127.0.0.1:{free_port()}"})
    public = public_server(site.settings.public, [reader(40, name="Lab")])
    with running(public.serve_until), opener().open(f"{public.url}/display") as page:
        assert (page.url[:5], page.headers["Set-Cookie"], b"Busy" in page.read()) == ("http:", None, True)
