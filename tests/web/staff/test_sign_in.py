"""The one-time code, passwords, sessions and rights."""

import json
import re
import resource
import time

import pytest
from starlette.requests import Request

from sniffd.daemon.accounts import SESSION_SECONDS, Accounts, Login, Right, Sessions, is_same_name
from sniffd.daemon.site import Site
from sniffd.web import owner_code
from sniffd.web.guesses import MAX_GUESSES
from sniffd.web.owner_code import is_current_code, new_code
from sniffd.web.staff.routes import staff_routes
from sniffd.web.staff.sign_in import refuse_in_clear
from tests.support.http_server import serving
from tests.support.https import INSTALLED_HTTP
from tests.support.owner import NAME, PASSWORD, TOKEN, Visitor
from tests.support.program import assert_refused, sniffd
from tests.support.ticks import counting_room, make_tick

ONE_PERSON = {"people": 1}


@pytest.fixture
def start(new_site, settings_file, tmp_path):
    def start(**http):
        site, room = Site.load(settings_file, {}), counting_room(make_tick(), history=tmp_path / "room.db")
        return serving(staff_routes([room], site=site), state_folder=new_site, **http)

    return start


@pytest.fixture
def server(start, tmp_path):
    with start(**INSTALLED_HTTP) as server:
        yield server


def choose(visitor, code, password=PASSWORD, name=NAME):
    return visitor.ask("/first-password", {"code": code, "name": name, "password": password})


def test_until_the_code_is_used_the_page_shows_nothing_and_takes_nothing(server):
    visitor = Visitor(server)
    paths = ("/", "/status.json", "/metrics", "/report.html", "/settings", "/set-up", "/running.json")
    assert {visitor.ask(path)[0] for path in paths} == {401}
    assert visitor.ask("/head-counts/add", ONE_PERSON)[0] == 401
    status, page = visitor.ask("/report.html", Accept="text/html")
    assert (status, "One-time code" in page) == (200, True)
    assert choose(visitor, "")[0] == 400
    assert visitor.sign_in(password="") == 400


def test_the_printed_code_works_once_however_it_is_typed(server, settings_file):
    code = re.search(r"Code +(\S+)", sniffd("code", "--config", settings_file).stdout)[1]
    typed = code.lower().replace("-", " ").replace("0", "o").replace("1", "l")
    assert "password" in choose(visitor := Visitor(server), typed, "short")[1]["errors"]
    assert choose(visitor, typed) == (200, {"next": "set-up"})
    assert visitor.ask("/head-counts/add", ONE_PERSON)[0] == 200
    assert "code" in choose(Visitor(server), code, "another password")[1]["errors"]


def test_a_code_needs_a_folder():
    assert_refused(sniffd("code", "--config", "/dev/null"), "state.folder")


def test_a_code_expires_and_a_new_one_replaces_it(tmp_path, monkeypatch):
    first, second, now = new_code(tmp_path), new_code(tmp_path), time.time()
    assert (is_current_code(tmp_path, first), is_current_code(tmp_path, second)) == (False, True)
    monkeypatch.setattr(time, "time", lambda: now + 3600 * owner_code.VALID_HOURS + 1)
    assert not is_current_code(tmp_path, second)


def test_guessing_a_code_or_a_password_is_slowed(server, new_site):
    code, visitor = new_code(new_site), Visitor(server)
    assert [choose(visitor, str(guess))[0] for guess in range(MAX_GUESSES - 1)] == [400] * (MAX_GUESSES - 1)
    assert visitor.sign_in() == 400
    assert (choose(visitor, code)[0], visitor.sign_in()) == (429, 429)
    assert visitor.ask("/metrics", Authorization=f"Bearer {TOKEN}")[0] == 200


def test_a_new_code_replaces_a_lost_password_and_ends_its_sessions(server, new_site):
    former = Visitor.as_owner(server, new_site)
    assert choose(Visitor(server), new_code(new_site), "a better password") == (200, {})
    assert former.ask("/")[0] == 401
    assert (former.sign_in(), former.sign_in("Owner ", "a better password")) == (400, 200)


def test_a_session_outlasts_a_restart_and_ends_with_signing_out(start, new_site, tmp_path):
    with start(**INSTALLED_HTTP) as server:
        owner = Visitor.as_owner(server, new_site)
    with start(**INSTALLED_HTTP) as owner.daemon:
        cookie = owner.cookie()
        assert (owner.ask("/")[0], owner.ask("/sign-out", {})[0], owner.ask("/")[0]) == (200, 200, 401)
        assert Visitor(owner.daemon).ask("/", Cookie=f"{cookie.name}={cookie.value}")[0] == 401
    assert {"HttpOnly", "SameSite"} <= cookie._rest.keys()


def test_a_session_expires(tmp_path, monkeypatch):
    login, sessions, now = (
        Accounts(tmp_path).add(NAME, PASSWORD, Right.CHANGE_SETTINGS),
        Sessions(None),
        time.time(),
    )
    assert sessions.holds(token := sessions.begin(login), login)
    monkeypatch.setattr(time, "time", lambda: now + SESSION_SECONDS + 60)
    assert not sessions.holds(token, login)


def test_signing_out_holds_on_a_full_disk(tmp_path):
    login, sessions = Login(NAME, Right.LOOK, b"credential"), Sessions(tmp_path)
    token, limits = sessions.begin(login), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        sessions.end(token, login)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not sessions.holds(token, login)
    assert not Sessions(tmp_path).holds(token, login)


def test_a_name_is_the_same_however_its_accents_are_composed():
    assert is_same_name("Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}", "zoe\N{COMBINING DIAERESIS} ")


def test_the_folder_holds_no_password_code_or_cookie(server, new_site):
    cookie, code = Visitor.as_owner(server, new_site).cookie(), new_code(new_site)
    stored = "".join(path.read_text() for path in new_site.iterdir())
    assert not any(secret in stored for secret in (PASSWORD, cookie.value, code, code.replace("-", "")))
    assert {path.stat().st_mode & 0o077 for path in (new_site, *new_site.iterdir())} == {0}
    assert json.loads((new_site / "accounts.json").read_text())["accounts"][0]["password"]["n"] == 2**14


def test_the_settings_password_signs_in_to_count_heads_and_no_more(start, tmp_path):
    with start(username="ann", password_file=INSTALLED_HTTP["token_file"]) as server:
        assert (visitor := Visitor(server)).sign_in("ann", TOKEN) == 200
        assert visitor.ask("/head-counts/add", ONE_PERSON)[0] == 200
        assert "Settings" not in visitor.get("/")


def test_once_there_is_an_owner_this_machine_must_sign_in_to_write(start, new_site):
    """A script behind a proxy that rewrites Host cannot be told from one on this machine."""
    with start() as server:
        assert Visitor(server).ask("/head-counts/add", ONE_PERSON)[0] == 200
        Visitor.as_owner(server, new_site)
        assert Visitor(server).ask("/head-counts/add", ONE_PERSON)[0] == 403
        assert Visitor(server).ask("/metrics")[0] == 200


def test_another_sites_page_cannot_use_the_session(server, new_site):
    owner = Visitor.as_owner(server, new_site)
    for path in ("/head-counts/add", "/sign-out", "/sign-in"):
        assert owner.ask(path, ONE_PERSON, Origin="https://example.org")[0] == 403


def test_a_password_is_not_taken_in_clear_from_another_machine():
    def request(scheme, client, page=b""):
        headers = [(b"origin", page)] if page else []
        scope = {
            "scheme": scheme,
            "client": (client, 1),
            "server": ("pi", 1),
            "path": "/",
            "headers": headers,
        }
        return Request({"type": "http", **scope})

    refuse_in_clear(request("https", "192.0.2.7"))
    refuse_in_clear(request("http", "127.0.0.1"))
    refuse_in_clear(request("http", "127.0.0.1", b"http://localhost:9802"))
    refuse_in_clear(request("http", "127.0.0.1", b"https://proxy.example.org"))
    for in_clear in (request("http", "192.0.2.7"), request("http", "127.0.0.1", b"http://proxy.example.org")):
        with pytest.raises(Exception, match="only over HTTPS"):
            refuse_in_clear(in_clear)
