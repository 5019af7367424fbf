"""The HTTP settings, and who has the port."""

import re
import ssl
from collections.abc import Iterator
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from sniffd.doctor.findings import Finding, of_warnings, problem
from sniffd.errors import UserError
from sniffd.settings.http import HttpSettings
from sniffd.web.server import SERVER_NAME, HttpServer, PortInUseError

_ANSWER_SECONDS = 5
_MAX_ANSWER_BYTES = 1 << 20


def check_port(settings: HttpSettings) -> Iterator[Finding]:
    try:
        server = HttpServer(settings, [])
        server.listener.close()
        yield Finding("ok", f"{settings.listen} is free")
        if server.open_to_all:
            yield Finding("warning", "anyone on the network could read the counts", "set http.token_file")
    except PortInUseError as error:
        yield from _running_daemon(settings) or [problem(error)]
    except UserError as error:
        yield problem(error)


def _running_daemon(settings: HttpSettings) -> list[Finding]:
    """Nothing if the port is another program's. With credentials set, its health cannot be seen."""
    running = f"sniffd is running on {settings.listen}"
    if (health := _ask(settings, "/healthz")) is None:
        return []
    status, reason = health
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return [Finding("warning", f"{running}, without a count: {reason}")]
    if status == HTTPStatus.UNAUTHORIZED:
        return [Finding("ok", f"{running}; sign in to its page to see its warnings")]
    metrics = (_ask(settings, "/metrics") or (0, ""))[1]
    warnings = re.findall(r'(?m)^sniffd_estimate_warning\{reason="(\w+)".*\} 1', metrics)
    return [Finding("ok", running), *of_warnings("in the running sniffd", dict.fromkeys(warnings))]


def _ask(settings: HttpSettings, path: str) -> tuple[int, str] | None:
    """The status and text of sniffd's answer. Sends no credentials, since the port may be anyone's."""
    host, port = settings.address
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    connection = HTTPConnection(host, port, timeout=_ANSWER_SECONDS)
    if settings.cert_file:
        unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection(host, port, timeout=_ANSWER_SECONDS, context=unverified)
    try:
        with closing(connection):
            connection.request("GET", path)
            response = connection.getresponse()
            text = response.read(_MAX_ANSWER_BYTES).decode(errors="replace").strip()
    except (OSError, HTTPException):
        return None
    return (response.status, text) if response.getheader("Server") == SERVER_NAME else None
