"""A small HTTP server for a fixed set of routes."""

import errno
import ipaddress
import logging
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from http.client import LineTooLong
from http.server import BaseHTTPRequestHandler
from io import BufferedReader
from socketserver import ThreadingTCPServer
from typing import Any

from sniffd.errors import UserError
from sniffd.settings.http import HttpSettings
from sniffd.web.access import Certificate, Credentials
from sniffd.web.routes import Response, Route

log = logging.getLogger(__name__)

SERVER_NAME = "sniffd"
MAX_CONNECTIONS = 32
MAX_REQUEST_BYTES = 32 * 1024
CLIENT_TIMEOUT_SECONDS = 10


class PortInUseError(UserError):
    pass


class HttpServer(ThreadingTCPServer):
    """A thread and one request for each connection."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 4 * MAX_CONNECTIONS

    def __init__(self, settings: HttpSettings, routes: Mapping[str, Route]) -> None:
        self.routes = routes
        self.credentials = Credentials(settings)
        cert_file, key_file = settings.cert_file, settings.key_file
        self._certificate = Certificate(cert_file, key_file) if cert_file and key_file else None
        self._connections: list[socket.socket] = []  # oldest first
        self._lock = threading.Lock()
        host, port = settings.address
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            in_use = error.errno == errno.EADDRINUSE
            fix = "stop what is using it, or choose another port" if in_use else "choose another address"
            raise (PortInUseError if in_use else UserError)(
                f"cannot listen on {settings.listen}: {error.strerror}; {fix} with --listen or http.listen"
            ) from None
        scheme, host = "https" if self._certificate else "http", settings.listen.rpartition(":")[0]
        self.url = f"{scheme}://{host or 'localhost'}:{self.server_address[1]}"

    @property
    def open_to_all(self) -> bool:
        return not (
            self.credentials.challenges or ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        )

    def serve(self, stop: threading.Event) -> None:
        if self.open_to_all:
            log.warning("anyone on the network can see when the room is empty; set http.token_file")
        self.timeout = 0.5
        with self:
            while not stop.is_set():
                self.handle_request()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self._certificate:  # the handshake waits for the client, so it is left to the connection's thread
            context = self._certificate.context()
            connection = context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        with self._lock:
            # The oldest is closed. Refusing the newest would let stalled clients lock a scraper out.
            if len(self._connections) >= MAX_CONNECTIONS:
                with suppress(OSError):
                    socket.socket.shutdown(self._connections.pop(0), socket.SHUT_RDWR)
            self._connections.append(connection)
        return connection, address

    def shutdown_request(self, request: Any) -> None:
        with self._lock, suppress(ValueError):
            self._connections.remove(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a connection failed", exc_info=True)


class _LimitedReader(BufferedReader):
    """Limits a request's size. http.server alone would accept 6 MiB of headers from each client."""

    _left = MAX_REQUEST_BYTES

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(self._left + 1)
        self._left -= len(line)
        if self._left < 0:
            raise LineTooLong("the request")
        return line


class _Handler(BaseHTTPRequestHandler):
    server: HttpServer
    timeout = CLIENT_TIMEOUT_SECONDS
    rbufsize = 0

    def setup(self) -> None:
        super().setup()
        self.rfile = _LimitedReader(self.rfile)

    def handle(self) -> None:
        try:
            super().handle()
        except LineTooLong:  # in the request line; http.server itself answers for the headers
            self.requestline = self.request_version = self.command = ""
            self.send_error(HTTPStatus.REQUEST_URI_TOO_LONG)

    def do_GET(self) -> None:
        response = self._answer()
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        for header in response.headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def version_string(self) -> str:
        return SERVER_NAME

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every scrape would wear out an SD card."""

    def _answer(self) -> Response:
        if not self.server.credentials.admit(self.headers.get("Authorization", "")):
            challenges = tuple(("WWW-Authenticate", each) for each in self.server.credentials.challenges)
            return Response(b"credentials are needed\n", status=HTTPStatus.UNAUTHORIZED, headers=challenges)
        path = self.path.partition("?")[0]
        if (route := self.server.routes.get(path)) is None:
            return Response(b"not found\n", status=HTTPStatus.NOT_FOUND)
        try:
            return route()
        except Exception:
            log.exception("could not answer a request for %s", path)
            return Response(b"failed; see the log\n", status=HTTPStatus.INTERNAL_SERVER_ERROR)
