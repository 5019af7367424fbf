"""Serves routes with uvicorn, within limits that a Raspberry Pi can bear."""

import asyncio
import errno
import logging
import math
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback
from sniffd.settings.http import HttpSettings
from sniffd.web.access import MAX_REQUEST_BYTES, Access, Admission, refusal
from sniffd.web.certificate import Certificate

SERVER_NAME = "sniffd"
MAX_CONNECTIONS = 32
_BACKLOG = 128  # also how many are accepted at once, each of which takes a file descriptor
CLIENT_TIMEOUT_SECONDS = 10  # for a request to arrive
_WATCH_SECONDS = 0.1

logging.getLogger("uvicorn").setLevel(logging.ERROR)  # or any client could fill the log with bad requests


class PortInUseError(UserError):
    pass


class Limits(NamedTuple):
    connections: int = MAX_CONNECTIONS
    processor_share: float = 1  # of one core, for the server's own thread


_STAFF_LIMITS = Limits()


class HttpServer:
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
        cert_file, key_file = settings.cert_file, settings.key_file
        tls = Certificate(cert_file, key_file, section).context if cert_file and key_file else None
        self.listener = _Listener(settings, section, limits.connections)
        app = Starlette(
            routes=routes,
            middleware=[Middleware(Admission, self.access), Middleware(self._telling_listener)],
            exception_handlers=dict.fromkeys((HTTPException, UserError, Exception), refusal),
        )
        app.router.redirect_slashes = False  # its absolute addresses would be wrong behind a proxy
        self._config = uvicorn.Config(
            app,
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # a line for every scrape would wear out an SD card
            proxy_headers=False,
            headers=[("Server", SERVER_NAME), ("Connection", "close")],
            backlog=_BACKLOG,
            # This bounds the memory, with a bare 400. `Admission` has the limit that names its cause.
            h11_max_incomplete_event_size=2 * MAX_REQUEST_BYTES,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        address, port = self.listener.getsockname()[:2]
        host = settings.listen.rpartition(":")[0] or "localhost"
        self.url = f"{'https' if tls else 'http'}://{host}:{port}"
        self.open_to_all = not (self.access.challenges or is_loopback(address))

    def serve_until(self, stop: threading.Event) -> None:
        asyncio.run(self._serve_until(stop))

    async def _serve_until(self, stop: threading.Event) -> None:
        server = uvicorn.Server(self._config)
        serving = asyncio.create_task(server.serve([self.listener]))
        while not serving.done():
            began, used_before = time.monotonic(), time.thread_time()
            await asyncio.wait([serving], timeout=_WATCH_SECONDS)
            self.listener.hang_up_on_late()
            if server.should_exit:
                self.listener.keep_newest(0)  # uvicorn would wait for stalled clients
                continue
            server.should_exit = stop.is_set()
            # Python runs one thread at a time, so a busy server pauses and lets its clients wait.
            used = time.thread_time() - used_before
            stop.wait(began + used / self._limits.processor_share - time.monotonic())
        await serving

    def _telling_listener(self, app: ASGIApp) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            with self.listener.answering(scope["client"]):
                await app(scope, receive, send)

        return answer


@dataclass
class _Connection:
    socket: socket.socket
    client: tuple[str, int]
    deadline: float
    is_answered: bool = False

    def hang_up(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


class _Listener(socket.socket):
    """Limits how many connections there are, and how long each may take over its request.

    uvicorn's own limits see none that stalls in its TLS handshake or in its first request.
    """

    def __init__(self, settings: HttpSettings, section: str, max_connections: int) -> None:
        super().__init__(socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET)
        self._connections: list[_Connection] = []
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
        deadline = time.monotonic() + CLIENT_TIMEOUT_SECONDS
        self._connections.append(_Connection(connection, address[:2], deadline))
        # Refusing the newest would let stalled clients lock a scraper out.
        self.keep_newest(self._max_connections)
        return connection, address

    def keep_newest(self, count: int) -> None:
        self._connections = [each for each in self._connections if each.socket.fileno() >= 0]
        # Those that only wait to be closed go first, and then the oldest.
        self._connections.sort(key=lambda each: not each.is_answered)
        while len(self._connections) > count:
            self._connections.pop(0).hang_up()

    @contextmanager
    def answering(self, client: tuple[str, int]) -> Iterator[None]:
        """A request that reaches its route has arrived, and the answer may take any time."""
        own = [each for each in self._connections if each.client == client]
        for connection in own:
            connection.deadline = math.inf
        try:
            yield
        finally:
            for connection in own:
                connection.is_answered = True

    def hang_up_on_late(self) -> None:
        for connection in self._connections:
            if connection.deadline < time.monotonic():
                connection.deadline = math.inf
                connection.hang_up()
