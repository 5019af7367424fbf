"""Serves routes with uvicorn, within limits that a Raspberry Pi can bear."""

import asyncio
import errno
import logging
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import BaseRoute
from uvicorn.protocols.http.h11_impl import H11Protocol

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback
from sniffd.settings.http import HttpSettings
from sniffd.web.access import Access, Admission, refusal
from sniffd.web.certificate import Certificate

SERVER_NAME = "sniffd"
MAX_CONNECTIONS = 32
_BACKLOG = 128  # also how many are accepted at once, each of which takes a file descriptor
MAX_REQUEST_BYTES = 32 * 1024
CLIENT_TIMEOUT_SECONDS = 10

logging.getLogger("uvicorn").setLevel(logging.ERROR)  # or any client could fill the log with bad requests


class PortInUseError(UserError):
    pass


class Limits(NamedTuple):
    connections: int = MAX_CONNECTIONS
    processor_share: float = 1  # of one core, for the server's own thread


_STAFF_LIMITS = Limits()


class HttpServer(uvicorn.Server):
    """Binds the port at once, so that a failure is reported before anything else starts."""

    def __init__(
        self,
        settings: HttpSettings,
        routes: Sequence[BaseRoute],
        section: str = "http",
        limits: Limits = _STAFF_LIMITS,
        state_folder: Path | None = None,
    ) -> None:
        """`section` is where `settings` stand in the file, for messages."""
        self._limits = limits
        self.access = Access(settings, state_folder)
        app = Starlette(
            routes=routes,
            middleware=[Middleware(Admission, self.access)],
            exception_handlers=dict.fromkeys((HTTPException, UserError, Exception), refusal),
        )
        app.router.redirect_slashes = False  # its absolute addresses would be wrong behind a proxy
        config = uvicorn.Config(
            app,
            http=_Connection,
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # a line for every scrape would wear out an SD card
            proxy_headers=False,
            headers=[("Server", SERVER_NAME), ("Connection", "close")],
            backlog=_BACKLOG,
            h11_max_incomplete_event_size=MAX_REQUEST_BYTES,
        )
        config.load()
        if settings.cert_file and settings.key_file:
            config.ssl = Certificate(settings.cert_file, settings.key_file, section).context
        super().__init__(config)
        self.server_state.default_headers = config.encoded_headers  # also before the first tick
        self.listener = _Listener(settings, section, limits.connections)
        address, port = self.listener.getsockname()[:2]
        host = settings.listen.rpartition(":")[0] or "localhost"
        self.url = f"{'https' if config.ssl else 'http'}://{host}:{port}"
        self.open_to_all = not (self.access.challenges or is_loopback(address))

    def serve_until(self, stop: threading.Event) -> None:
        self._stop = stop
        self._rested_at, self._used_by_then = time.monotonic(), time.thread_time()
        self.run([self.listener])

    async def on_tick(self, counter: int) -> bool:
        if stopping := self._stop.is_set():
            self.listener.keep_newest(0)  # uvicorn would wait for stalled clients
        self._keep_to_processor_share()
        return await super().on_tick(counter) or stopping

    def _keep_to_processor_share(self) -> None:
        """Python runs one thread at a time, so a busy server pauses and lets its clients wait."""
        used = time.thread_time() - self._used_by_then
        self._stop.wait(self._rested_at + used / self._limits.processor_share - time.monotonic())
        self._rested_at, self._used_by_then = time.monotonic(), time.thread_time()


class _Listener(socket.socket):
    """Limits the connections here, where those that stall in their TLS handshake are seen too."""

    def __init__(self, settings: HttpSettings, section: str, max_connections: int) -> None:
        super().__init__(socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET)
        self._connections: list[socket.socket] = []
        self._max_connections = max_connections
        self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        try:
            self.bind(settings.address)
            self.listen()
        except OSError as error:
            self.close()
            in_use = error.errno == errno.EADDRINUSE
            fix = "stop what is using it, or choose another port" if in_use else "choose another address"
            setting = "--listen or http.listen" if section == "http" else f"{section}.listen"
            raise (PortInUseError if in_use else UserError)(
                f"cannot listen on {settings.listen}: {error.strerror}; {fix} with {setting}"
            ) from None

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        self._connections.append(connection)
        # Refusing the newest would let stalled clients lock a scraper out.
        self.keep_newest(self._max_connections)
        return connection, address

    def keep_newest(self, count: int) -> None:
        self._connections = [each for each in self._connections if each.fileno() >= 0]
        while len(self._connections) > count:
            with suppress(OSError):
                self._connections.pop(0).shutdown(socket.SHUT_RDWR)


class _Connection(H11Protocol):
    """Carries one request. uvicorn would wait for it for ever, and read a long one that came at once."""

    _head = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._deadline = self.loop.call_later(CLIENT_TIMEOUT_SECONDS, self._close_if_unfinished)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.cycle is None:
            self._head = (self._head + data).partition(b"\r\n\r\n")[0]
        if len(self._head) <= MAX_REQUEST_BYTES:
            super().data_received(data)
            return
        in_headers = b"\n" in self._head[:MAX_REQUEST_BYTES]
        status = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE if in_headers else HTTPStatus.REQUEST_URI_TOO_LONG
        self.transport.write(f"HTTP/1.1 {status.value} {status.phrase}\r\nConnection: close\r\n\r\n".encode())
        self.transport.close()

    def _close_if_unfinished(self) -> None:
        """A route that takes a long upload lifts the limit, for as long as it is reading."""
        if self.cycle and self.cycle.scope.get("state", {}).get("is_uploading"):
            self._deadline = self.loop.call_later(CLIENT_TIMEOUT_SECONDS, self._close_if_unfinished)
        elif self.cycle is None or self.cycle.more_body:
            self.transport.abort()
