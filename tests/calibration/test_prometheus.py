"""The daemon's history, from a real Prometheus that holds two sensors."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import pytest

from sniffd.calibration.head_counts import HeadCount
from sniffd.calibration.prometheus import read_device_counts
from sniffd.core.errors import UserError
from tests.support.frames import START
from tests.support.program import free_port, needs
from tests.support.prometheus import promtool, running_prometheus

pytestmark = needs("prometheus", "promtool")

ODD_NAME = 'café "A"} \\'
PASSWORD, PASSWORD_BCRYPT = "p@ss/wörd:1", "$2b$04$BDc7UrI6UrL7Y4b23oFN5Ox.yMRifRdXc5mJBPaR5eK4mnF0dAiFa"
TIMES = (START, START + 5 * 86400)  # further apart than one query can span
COUNTS = [HeadCount(time + 10, 3) for time in TIMES]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    samples = [
        f'sniffd_devices_above{{job="sniffd",room={json.dumps(room, ensure_ascii=False)},'
        f'min_rssi_dbm="{limit}"}} {devices + day} {time}\n'
        for room, limit, devices in (("lab", -75, 8), ("lab", -60, 4), (ODD_NAME, -75, 20))
        for day, time in enumerate(TIMES)
    ]
    samples += [
        f'sniffd_estimate_warning{{job="sniffd",room="lab",reason="signal_stuck"}} {day} {time}\n'
        for day, time in enumerate(TIMES)
    ]
    (folder / "history").write_text("".join(samples) + "# EOF\n", encoding="utf-8")
    (folder / "prometheus.yml").touch()
    promtool("tsdb", "create-blocks-from", "openmetrics", "history", "data", cwd=folder)
    return folder


def serving_a_copy(stored, folder, *flags, **options):
    return running_prometheus(shutil.copytree(stored, folder, dirs_exist_ok=True), *flags, **options)


@pytest.fixture(scope="module")
def url(stored, tmp_path_factory):
    with serving_a_copy(stored, tmp_path_factory.mktemp("open")) as prometheus:
        yield prometheus.url


@pytest.fixture(scope="module")
def guarded_url(stored, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "web.yml").write_text(f"basic_auth_users:\n  me: {PASSWORD_BCRYPT}\n")
    with serving_a_copy(stored, folder, "--web.config.file=web.yml", login=f"me:{PASSWORD}") as prometheus:
        yield prometheus.url


def with_login(url, password=PASSWORD):
    return url.replace("://", f"://me:{quote(password, safe='')}@")


def refusal_of(url):
    with pytest.raises(UserError) as refusal:
        read_device_counts(url, ["room=lab"], COUNTS)
    assert "\n" not in str(refusal.value)
    assert "p%40ss" not in str(refusal.value) and "p@ss" not in str(refusal.value)
    return str(refusal.value)


@contextmanager
def proxy(status, body=b"", location=None):
    """What may stand before Prometheus. It has a sign-in page, and gives every query one answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path.startswith("/sign-in") else status)
            if location:
                self.send_header("Location", location.format(self.path))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_reads_every_limit_of_the_chosen_sensor(url):
    history = read_device_counts(url.removeprefix("http://") + "/", ["room=lab"], COUNTS)
    assert {time: (each.devices_above, each.warnings) for time, each in history.items()} == {
        TIMES[0]: ({-75: 8, -60: 4}, []),
        TIMES[1]: ({-75: 9, -60: 5}, ["signal_stuck"]),
    }


def test_a_label_stays_text(url):
    assert read_device_counts(url, [f"room={ODD_NAME}"], COUNTS)[START].devices_above == {-75: 20}


@pytest.mark.parametrize(
    ("path", "labels", "message"),
    [
        ("", [], "holds 2 sensors; choose one with --label:\n.*'room=lab'"),
        ("", ["room=hall"], "holds no sniffd_devices_above.* from 2027-01-15"),
        ("", ["lab"], "write it as NAME=VALUE"),
        ("/elsewhere", [], "answers 404 .* address of Prometheus"),
    ],
)
def test_a_wrong_question_is_explained(url, path, labels, message):
    with pytest.raises(UserError, match=message):
        read_device_counts(url + path, labels, COUNTS)


def test_a_server_that_is_down_is_named_without_the_password():
    with pytest.raises(UserError, match=r"cannot reach http://127\.0\.0\.1:") as refusal:
        read_device_counts(f"http://me:hunter2@127.0.0.1:{free_port()}", [], COUNTS)
    assert "hunter2" not in str(refusal.value)


def test_a_login_gets_in(guarded_url):
    assert read_device_counts(with_login(guarded_url), ["room=lab"], COUNTS)[START].devices_above[-75] == 8


def test_a_missing_a_wrong_and_an_unescaped_login_are_told_apart(guarded_url):
    assert "give a login" in refusal_of(guarded_url)
    assert "check the user and the password" in refusal_of(with_login(guarded_url, "p@ss"))
    assert "%2F" in refusal_of(guarded_url.replace("://", "://127.0.0.1:1/p@ss@"))


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--query.max-samples=1", ["422", "too many samples", "--label"]),
        ("--query.timeout=0s", ["503", "timed out", "--query.timeout"]),
    ],
)
def test_a_query_past_a_limit_of_prometheus_gets_its_reason(stored, tmp_path, flag, words):
    with serving_a_copy(stored, tmp_path, flag) as prometheus:
        message = refusal_of(prometheus.url)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("status", [502, 503])
def test_a_server_that_is_not_ready_is_not_taken_for_a_wrong_address(status):
    with proxy(status, b"Service Unavailable") as address:
        assert "still starting" in refusal_of(address)


def test_a_redirect_is_followed(url):
    with proxy(308, location=url + "{}") as address:
        assert read_device_counts(address, ["room=lab"], COUNTS)[START].devices_above[-75] == 8


def test_a_login_does_not_follow_a_redirect_and_the_message_says_where_it_leads(guarded_url):
    with proxy(302, location=guarded_url + "{}") as address:
        assert f"redirects to {guarded_url}, where the login is not sent" in refusal_of(with_login(address))


@pytest.mark.parametrize(
    ("location", "words"), [("/sign-in?next=1", "/sign-in, which does not answer as"), ("{}", "in a loop")]
)
def test_a_redirect_that_leads_to_no_prometheus_is_named(location, words):
    with proxy(302, b"<html>", location) as address:
        assert words in refusal_of(address)
