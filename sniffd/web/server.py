"""A small HTTP server for a fixed set of routes."""

import errno
import ipaddress
import logging
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from http.client import LineTooLong
from http.server import BaseHTTPRequestHandler
from io import BufferedReader
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl

from sniffd.errors import UserError
from sniffd.settings.http import HttpSettings
from sniffd.web.access import Certificate, Credentials
from sniffd.web.guards import GuessLimit, is_from_another_site, is_local
from sniffd.web.messages import Request, Response, Route, Writer, refusal

log = logging.getLogger(__name__)

SERVER_NAME = "sniffd"
MAX_CONNECTIONS = 32
MAX_REQUEST_BYTES = 32 * 1024
MAX_BODY_BYTES = 16 * 1024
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
        self.guess_limit = GuessLimit()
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

    def do_POST(self) -> None:
        self.do_GET()

    def version_string(self) -> str:
        return SERVER_NAME

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every scrape would wear out an SD card."""

    def _answer(self) -> Response:
        length = self.headers.get("Content-Length", "0") if self.command == "POST" else "0"
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY_BYTES):
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"send at most {MAX_BODY_BYTES} bytes")
        # It is read before any refusal, which the client might miss if the connection closed on unread bytes.
        body = self.rfile.read(int(length))
        if refused := self._check_credentials():
            return refused
        path, _, query = self.path.partition("?")
        if (route := self.server.routes.get(path)) is None:
            return refusal(HTTPStatus.NOT_FOUND, "not found")
        may_write = bool(self.server.credentials.challenges) or is_local(self.client_address[0], self.headers)
        if refused := self._check_method(route, may_write):
            return refused
        handle = route.handle if isinstance(route, Writer) else route
        try:
            return handle(Request(dict(parse_qsl(query, keep_blank_values=True)), body, may_write))
        except Exception:
            log.exception("could not answer a request for %s", path)
            return refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "failed; see the log")

    def _check_credentials(self) -> Response | None:
        credentials, offered = self.server.credentials, self.headers.get("Authorization", "")
        admitted = credentials.admit(offered)
        if offered and credentials.challenges:
            # Tokens have an allowance of their own, so that wrong passwords do not lock a scraper out.
            client = f"{self.client_address[0]} {offered.lower().startswith('bearer ')}"
            if seconds := self.server.guess_limit.attempt(client, offered, admitted, time.monotonic()):
                reason = f"too many wrong credentials; try again in {seconds} s"
                return refusal(HTTPStatus.TOO_MANY_REQUESTS, reason, ("Retry-After", str(seconds)))
        if admitted:
            return None
        # A challenge would make the browser hold the page's own request behind a dialog.
        challenges = [] if "X-Requested-With" in self.headers else credentials.challenges
        headers = (("WWW-Authenticate", each) for each in challenges)
        return refusal(HTTPStatus.UNAUTHORIZED, "credentials are needed", *headers)

    def _check_method(self, route: Route, may_write: bool) -> Response | None:
        writes = isinstance(route, Writer)
        if writes != (self.command == "POST"):
            allowed = "POST" if writes else "GET, HEAD"
            return refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"use {allowed}", ("Allow", allowed))
        if not writes:
            return None
        if is_from_another_site(self.headers):
            return refusal(HTTPStatus.FORBIDDEN, "another site's page may not write here")
        if not may_write:
            reason = (
                "writing from another machine needs credentials; set http.username and http.password_file"
            )
            return refusal(HTTPStatus.FORBIDDEN, reason)
        # No form can send this type, and another site's script would need a consent that is never given.
        if self.headers.get_content_type() != "application/json":
            return refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json")
        return None
