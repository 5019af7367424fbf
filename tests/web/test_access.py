"""Who may enter a head count, and what is taken as one."""

import base64
import json
from socket import create_connection
from urllib.request import Request

import pytest
from starlette.requests import HTTPConnection

from sniffd.outputs.status import Reception
from sniffd.web.access import MAX_BODY_BYTES, is_local
from sniffd.web.guesses import GUESS_SECONDS, MAX_GUESSES, GuessLimit
from sniffd.web.staff.routes import staff_routes
from tests.support.http_server import serving
from tests.support.program import http_get, http_post
from tests.support.ticks import counting_room, make_tick

TWELVE = {"people": 12}


@pytest.fixture
def room(tmp_path):
    return counting_room(make_tick(devices=20), history=tmp_path / "room.db")


@pytest.fixture
def url(room):
    with serving(staff_routes([room])) as server:
        yield server.url


@pytest.fixture
def guarded_url(room, tmp_path):
    for name in ("password", "token"):
        (tmp_path / name).write_text("right")
    files = {"password_file": tmp_path / "password", "token_file": tmp_path / "token"}
    with serving(staff_routes([room]), username="ann", **files) as server:
        yield server.url


def basic(password):
    return "Basic " + base64.b64encode(f"ann:{password}".encode()).decode()


def test_a_head_count_is_stored_with_its_tick_and_can_be_removed(url):
    [entry] = json.loads(http_post(f"{url}/head-counts/add", TWELVE, Origin=url)[1])["entries"]
    assert (entry["people"], entry["devices"], entry["time"]) == (12, 20, make_tick().time)
    assert json.loads(http_post(f"{url}/head-counts/remove", {"ids": [entry["id"]]})[1])["entries"] == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
        (
            {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec_Fetch_Site": "same-origin"},
            403,
        ),
        ({"X_Forwarded_For": "192.0.2.1"}, 403),
        ({"Content_Type": "text/plain"}, 415),
    ],
)
def test_no_other_site_can_write_even_on_loopback(url, room, headers, status):
    assert http_post(f"{url}/head-counts/add", TWELVE, **headers)[0] == status
    assert room.calibrator.head_counts == []


@pytest.mark.parametrize(
    ("address", "host", "local"),
    [
        ("127.0.0.1", "localhost:9802", True),
        ("::1", "[::1]:9802", True),
        ("::ffff:127.0.0.1", "127.0.0.1", True),
        ("192.0.2.7", "localhost:9802", False),
        ("127.0.0.1", "127.0.0.1.example.org", False),
        ("127.0.0.1", "[", False),
    ],
)
def test_what_counts_as_this_machine(address, host, local):
    scope = {"type": "http", "client": (address, 1), "headers": [(b"host", host.encode())]}
    assert is_local(HTTPConnection(scope)) == local


def test_another_machine_is_told_what_it_lacks_and_gets_in_with_credentials(url, guarded_url):
    listing = http_get(Request(f"{url}/head-counts.json", headers={"Host": "pi.local"}))[1]
    assert "password_file" in json.loads(listing)["obstacle"]
    add, right = f"{guarded_url}/head-counts/add", {"Host": "pi.local", "Authorization": basic("right")}
    assert http_post(add, TWELVE)[0] == 401
    assert http_post(add, TWELVE, **right, Origin="http://example.org")[0] == 403
    assert http_post(add, TWELVE, **right, Origin="http://pi.local")[0] == 200


@pytest.mark.parametrize(
    ("action", "change"),
    [("add", TWELVE), ("edit", {"id": 1, **TWELVE}), ("remove", {"ids": [1]}), ("restore", {"ids": [1]})],
)
def test_a_token_only_reads(guarded_url, room, action, change):
    http_post(f"{guarded_url}/head-counts/add", TWELVE, Authorization=basic("right"))
    token = {"Authorization": "Bearer right"}
    assert http_post(f"{guarded_url}/head-counts/{action}", change, **token)[0] == 403
    listing = json.loads(http_get(Request(f"{guarded_url}/head-counts.json", headers=token))[1])
    assert (len(listing["entries"]), "sign in" in listing["obstacle"]) == (1, True)


@pytest.mark.parametrize("page", ["Origin", "Referer"])
def test_a_proxy_that_rewrites_the_host_does_not_make_its_visitors_local(url, room, page):
    """These are a browser's headers as nginx passes them on by default: a loopback Host, and none added."""
    headers = {page: "https://rooms.example.org", "Sec-Fetch-Site": "same-origin"}
    assert http_post(f"{url}/head-counts/add", TWELVE, **headers)[0] == 403
    assert room.calibrator.head_counts == []
    assert "password_file" in http_get(Request(f"{url}/head-counts.json", headers=headers))[1]


def test_nor_does_it_make_a_script_local_that_names_no_page(room):
    head = b"POST /head-counts/add HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    with serving(staff_routes([room])) as server, create_connection(server.listener.getsockname()) as client:
        client.sendall(head + b'Content-Length: 14\r\n\r\n{"people": 12}')
        assert client.recv(4096).split()[1] == b"403"
    assert room.calibrator.head_counts == []


def test_guessing_is_slowed_down_and_locks_no_scraper_out(guarded_url):
    def status(authorization):
        return http_get(Request(f"{guarded_url}/healthz", headers={"Authorization": authorization}))[0]

    assert {status(basic("old")) for _ in range(3 * MAX_GUESSES)} == {401}
    assert status(basic("right")) == 200
    assert [status(basic(guess)) for guess in range(MAX_GUESSES)] == [401] * (MAX_GUESSES - 1) + [429]
    assert (status(basic("right")), status("Bearer right")) == (429, 200)


def test_the_wait_is_for_one_client_and_ends():
    limit = GuessLimit()
    for guess in range(MAX_GUESSES):
        limit.attempt("one", str(guess), False, now=0)
    attempts = (("one", 10), ("other", 10), ("one", GUESS_SECONDS))
    assert [limit.attempt(client, "right", True, now) for client, now in attempts] == [
        GUESS_SECONDS - 10,
        0,
        0,
    ]


@pytest.mark.parametrize("people", [-1, 1.5, "12", True, None, 10**30, float("nan")])
def test_only_a_whole_number_is_a_head_count(url, people):
    assert http_post(f"{url}/head-counts/add", {"people": people})[0] == 400


def test_what_cannot_be_taken_is_refused_with_its_cause(url, room, monkeypatch):
    add = f"{url}/head-counts/add"
    assert (http_get(add)[0], http_post(f"{url}/healthz", TWELVE)[0]) == (405, 405)
    assert http_get(Request(add, b"", {"Content-Length": str(MAX_BODY_BYTES + 1)}))[0] == 413
    monkeypatch.setattr("sniffd.daemon.teaching.MAX_HEAD_COUNTS", 1)
    assert [http_post(add, {"people": people})[0] for people in (12, 12, 13)] == [200, 200, 409]
    room.reception = Reception("wlan1 is gone")
    assert http_post(add, TWELVE) == (409, "there is no count to compare it with: wlan1 is gone\n")
