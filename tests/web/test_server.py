import json
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack

import pytest
from starlette.responses import Response
from starlette.routing import Route

from sniffd.core.errors import UserError
from sniffd.settings.http import HttpSettings
from sniffd.web import server as server_module
from sniffd.web.access import MAX_REQUEST_BYTES
from sniffd.web.server import MAX_CONNECTIONS, HttpServer
from tests.support.http_server import serving
from tests.support.program import eventually, http_get, needs
from tests.support.prometheus import running_prometheus

ROUTES = [
    Route("/metrics", lambda _: Response(b"answer 42\n", media_type="text/plain; version=0.0.4")),
    Route("/bug", lambda _: 1 / 0),
]


def connect(server):
    return socket.create_connection(server.listener.getsockname(), timeout=30)


def status_of(server, request):
    with connect(server) as client:
        client.sendall(request)
        return int(client.makefile("rb").readline().split()[1])


def certify(folder):
    tls = {"cert_file": folder / "cert.pem", "key_file": folder / "key.pem"}
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pi"
    request += " -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", tls["cert_file"], "-keyout", tls["key_file"]]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    return tls


@pytest.fixture
def credentials(tmp_path):
    (tmp_path / "token").write_bytes(b"s3cret\r\n")
    (tmp_path / "password").write_text("pass: wörd\n", encoding="utf-8")
    return {"token_file": tmp_path / "token", "username": "prom", "password_file": tmp_path / "password"}


@needs("prometheus", "openssl")
def test_prometheus_gets_in_over_tls_with_either_credential_and_only_so(tmp_path, credentials):
    token = {"authorization": {"credentials_file": "token"}}
    jobs = {
        "token": token,
        "password": {"basic_auth": {"username": "prom", "password_file": "password"}},
        "wrong token": {"authorization": {"credentials": "s3cre"}},
        "wrong user": {"basic_auth": {"username": "other", "password_file": "password"}},
        "anonymous": {},
        "in the clear": token | {"scheme": "http"},
    }
    with serving(ROUTES, **credentials, **certify(tmp_path)) as server:
        targets = [{"targets": [server.url.removeprefix("https://")]}]
        common = {"scheme": "https", "tls_config": {"ca_file": "cert.pem"}, "static_configs": targets}
        scrapes = [common | job | {"job_name": name} for name, job in jobs.items()]
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": scrapes}
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        with running_prometheus(tmp_path) as prometheus:

            def admitted():
                return {labels["job"] for labels, _ in prometheus.query("answer == 42")}

            eventually(lambda: len(prometheus.query("up")) == len(jobs) and len(admitted()) >= 2)
            assert admitted() == {"token", "password"}


@pytest.mark.parametrize("authorization", [b"", b"Bearer", b"Bearer \xff\xfe", b"Basic s3cret", b"Digest x"])
def test_without_credentials_not_even_the_routes_are_told(credentials, authorization):
    with serving(ROUTES, **credentials) as server:
        assert status_of(server, b"GET /none HTTP/1.0\r\nAuthorization: %s\r\n\r\n" % authorization) == 401


@needs("openssl")
def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(tmp_path):
    tls = certify(tmp_path)
    with serving(ROUTES, **tls) as server:
        renewed = certify(tmp_path)["cert_file"].read_text()
        assert ssl.get_server_certificate(server.listener.getsockname()) == renewed
        tls["cert_file"].write_text("half written")
        assert ssl.get_server_certificate(server.listener.getsockname()) == renewed


@pytest.mark.parametrize(
    ("settings", "content", "words"),
    [
        (["token_file"], None, "http.token_file: cannot read"),
        (["token_file"], "\n", "is empty"),
        (["token_file"], "# my token\nabc\n", "several lines"),
        (["cert_file", "key_file"], None, "http.cert_file: cannot read"),
        (["cert_file", "key_file"], "text", "must be PEM"),
    ],
)
def test_a_bad_file_is_refused_before_the_port_opens(tmp_path, settings, content, words):
    if content:
        (tmp_path / "file").write_text(content)
    with pytest.raises(UserError, match=words):
        HttpServer(HttpSettings(listen="127.0.0.1:0", **dict.fromkeys(settings, tmp_path / "file")), ROUTES)


def test_past_the_connection_limit_the_oldest_makes_room(monkeypatch):
    monkeypatch.setattr(server_module, "CLIENT_TIMEOUT_SECONDS", 600)
    with serving(ROUTES) as server, ExitStack() as stack:
        oldest, second, *_ = (stack.enter_context(connect(server)) for _ in range(MAX_CONNECTIONS))
        assert http_get(server.url + "/metrics") == (200, "answer 42\n")
        assert oldest.recv(1) == b""
        second.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert second.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize(
    ("head", "times", "status"),
    [
        (b"GET /metrics HTTP/1.0\r\nCookie: %s\r\n\r\n", 1, 431),
        (b"GET /%s HTTP/1.0\r\n\r\n", 1, 414),
        (b"GET /%s", 2, 400),
    ],
)
def test_a_request_past_the_size_limit_is_refused(head, times, status):
    with serving(ROUTES) as server:
        assert status_of(server, head % (b"a" * times * MAX_REQUEST_BYTES)) == status


@needs("openssl")
def test_clients_that_stall_in_the_handshake_are_limited_and_keep_nobody_out(tmp_path):
    tls = certify(tmp_path)
    with serving(ROUTES, **tls) as server, ExitStack() as stack:
        oldest, *_ = (stack.enter_context(connect(server)) for _ in range(MAX_CONNECTIONS))
        assert ssl.get_server_certificate(server.listener.getsockname()) == tls["cert_file"].read_text()
        assert oldest.recv(1) == b""


@pytest.mark.parametrize("sent", [b"", b"GET /met", b"POST /metrics HTTP/1.0\r\nContent-Length: 9\r\n\r\n{"])
def test_a_request_that_never_ends_is_closed(monkeypatch, caplog, sent):
    monkeypatch.setattr(server_module, "CLIENT_TIMEOUT_SECONDS", 0.2)
    with serving(ROUTES) as server, connect(server) as client:
        client.sendall(sent)
        assert client.recv(1) == b""
    assert caplog.records == []


def test_an_answer_may_take_longer_than_a_request(monkeypatch):
    monkeypatch.setattr(server_module, "CLIENT_TIMEOUT_SECONDS", 0.5)
    with serving([Route("/", lambda _: time.sleep(0.8) or Response("late"))]) as server:
        assert http_get(server.url) == (200, "late")


def test_a_body_that_does_not_state_its_length_is_limited_too():
    head = b"POST /metrics HTTP/1.1\r\nHost: pi\r\nTransfer-Encoding: chunked\r\n\r\n"
    with serving(ROUTES) as server:
        assert status_of(server, head + b"5000\r\n" + bytes(0x5000)) == 413


def test_a_route_that_fails_spoils_no_other():
    with serving(ROUTES) as server:
        statuses = [http_get(server.url + path)[0] for path in ("/bug", "/none", "/metrics?x=1")]
    assert statuses == [500, 404, 200]
