"""The code as people carry it, and the request that it leads to."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from sniffd.core.errors import SettingsError
from sniffd.web import join_client
from sniffd.web.join_client import MAX_ANSWER_BYTES, post_to_hub
from sniffd.web.join_code import HubAddress, JoinCode
from sniffd.web.owner_code import ALPHABET

HUB = HubAddress(True, "192.168.1.10", 9803)
CODE = JoinCode(HUB, bytes(range(13)))
WRITTEN = "000G-40R4-0M30-E209-185G-R096-9F0A-G08A-PNQ0"


def test_a_code_is_nine_groups_of_four():
    assert str(CODE) == WRITTEN


@pytest.mark.parametrize("host", ["10.0.0.1", "hub-2.library.example", "fd00::1"])
@pytest.mark.parametrize("https", [True, False])
def test_a_code_names_any_address(host, https):
    code = JoinCode(HubAddress(https, host, 443), CODE.key)
    assert JoinCode.read(str(code)) == code


@pytest.mark.parametrize(
    "typed",
    [
        WRITTEN.lower(),
        WRITTEN.replace("-", ""),
        f' "{WRITTEN.replace("-", " ")}"\r\n',
        WRITTEN.replace("-", "\N{EN DASH}\n"),
        WRITTEN.replace("0", "o").replace("1", "l"),
    ],
)
def test_it_is_read_however_it_is_typed(typed):
    assert JoinCode.read(typed) == CODE


def test_no_slip_leads_to_another_address():
    signs = WRITTEN.replace("-", "")
    slips = {signs[:at] + other + signs[at + 1 :] for at in range(35) for other in ["", *ALPHABET]}
    for typed in (slips - {signs}) | {signs[:at] for at in range(13, 36)} | {"図書館", "U" * 36, "0" * 9000}:
        with pytest.raises(SettingsError, match="missing or mistyped"):
            JoinCode.read(typed)


@pytest.mark.parametrize("typed", ["", "ABCD-EFGH-JKMN"])
def test_the_installers_code_is_told_apart(typed):
    with pytest.raises(SettingsError, match="the long code from the hub's page"):
        JoinCode.read(typed)


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("", "https://192.168.1.10:9803"),
        (" Hub.Example ", "https://hub.example:9803"),
        ("10.0.0.2:80", "https://10.0.0.2:80"),
        ("HTTP://[fd00::1]:9803/hub", "http://[fd00::1]:9803"),
        ("https://hub.example/", "https://hub.example:443"),
    ],
)
def test_the_owner_may_name_another_address(typed, address):
    assert str(HUB.with_typed(typed)) == address


@pytest.mark.parametrize("typed", ["ftp://hub", "hub:port", "a hub", "[", "a..b", "a." * 60 + "a"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(SettingsError, match="as in https://"):
        HUB.with_typed(typed)


@contextmanager
def answering(answer):
    """A server that calls `answer` with its first connection."""

    def serve():
        with suppress(OSError), server.accept()[0] as connection, connection.makefile("rb") as request:
            while request.readline().strip():
                pass
            request.read(len(b"request"))
            answer(connection)

    with socket.create_server(("127.0.0.1", 0)) as server:
        (thread := threading.Thread(target=serve)).start()
        yield HubAddress(False, *server.getsockname())
        thread.join()


def test_a_redirect_is_not_followed():
    with socket.create_server(("127.0.0.1", 0)) as other:
        moved = f"HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:{other.getsockname()[1]}/\r\n\r\nsecret"
        with answering(lambda connection: connection.sendall(moved.encode())) as hub:
            assert post_to_hub(hub, b"request") == b""
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_an_answer_without_end_is_cut_off():
    def flood(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            connection.sendall(bytes(4096))

    with answering(flood) as hub:
        assert len(post_to_hub(hub, b"request")) == MAX_ANSWER_BYTES


def test_an_answer_that_trickles_is_given_up(monkeypatch):
    def trickle(connection):
        while not threading.Event().wait(0.02):
            connection.sendall(b"H")

    monkeypatch.setattr(join_client, "TIMEOUT_SECONDS", 0.5)
    with answering(trickle) as hub:
        assert post_to_hub(hub, b"request") == b""
