"""The HTTP settings, and who has the port."""

import ssl
from collections.abc import Iterator
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from sniffd.doctor.findings import Finding, problem
from sniffd.errors import UserError
from sniffd.settings.http import HttpSettings
from sniffd.web.server import SERVER_NAME, HttpServer, PortInUseError

_ANSWER_SECONDS = 5


def check_port(settings: HttpSettings) -> Iterator[Finding]:
    try:
        with HttpServer(settings, {}) as server:
            yield Finding("ok", f"{settings.listen} is free")
            if server.open_to_all:
                yield Finding("warning", "anyone on the network could read the counts", "set http.token_file")
    except PortInUseError as error:
        yield _running_daemon(settings) or problem(error)
    except UserError as error:
        yield problem(error)


def _running_daemon(settings: HttpSettings) -> Finding | None:
    """Sends no credentials, since the port may be anyone's."""
    host, port = settings.address
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    connection = HTTPConnection(host, port, timeout=_ANSWER_SECONDS)
    if settings.cert_file:
        unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection(host, port, timeout=_ANSWER_SECONDS, context=unverified)
    try:
        with closing(connection):
            connection.request("GET", "/healthz")
            response = connection.getresponse()
            reason = response.read(1024).decode(errors="replace").strip()
    except (OSError, HTTPException):
        return None
    if response.getheader("Server") != SERVER_NAME:
        return None
    if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        return Finding("warning", f"sniffd is running on {settings.listen}, without a count: {reason}")
    return Finding("ok", f"sniffd is running on {settings.listen}")
