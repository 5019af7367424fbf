"""The HTTP settings, and who has the staff's port and the visitors'."""

import re
import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from sniffd.cli.doctor.findings import Finding, of_warnings, problem
from sniffd.core.errors import UserError
from sniffd.core.user_files import read_secret
from sniffd.settings.http import HttpSettings
from sniffd.web.certificate import own_certificate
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


def check_public_port(settings: HttpSettings) -> Finding:
    try:
        HttpServer(settings, [], "public").listener.close()
    except UserError as error:
        if (_ask(settings, "/busy.json") or (0, ""))[0] == HTTPStatus.OK:
            return Finding("ok", f"the visitors' page is served on {settings.listen}")
        return problem(UserError(f"the visitors' page: {error}"))
    return Finding("info", f"{settings.listen} is free, so the visitors' page is not served now")


def _running_daemon(settings: HttpSettings) -> list[Finding]:
    """Nothing if the port is another program's."""
    running = f"sniffd is running on {settings.listen}"
    if (health := _ask(settings, "/healthz")) is None:
        return []
    status, reason = health
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return [Finding("warning", f"{running}, without a count: {reason}")]
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS):
        return [Finding("ok", f"{running}; sign in to its page to see its warnings")]
    metrics = (_ask(settings, "/metrics") or (0, ""))[1]
    warnings = re.findall(r'(?m)^sniffd_estimate_warning\{reason="(\w+)".*\} 1', metrics)
    return [Finding("ok", running), *of_warnings("in the running sniffd", dict.fromkeys(warnings))]


def _ask(settings: HttpSettings, path: str) -> tuple[int, str] | None:
    """The status and text of sniffd's answer."""
    host, port = settings.address
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    connection = HTTPConnection(host, port, timeout=_ANSWER_SECONDS)
    if settings.cert_file:
        unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection(host, port, timeout=_ANSWER_SECONDS, context=unverified)
    try:
        with closing(connection):
            connection.connect()
            connection.request("GET", path, headers=_credentials(settings, connection))
            response = connection.getresponse()
            text = response.read(_MAX_ANSWER_BYTES).decode(errors="replace").strip()
    except (OSError, HTTPException):
        return None
    return (response.status, text) if response.getheader("Server") == SERVER_NAME else None


def _credentials(settings: HttpSettings, connection: HTTPConnection) -> dict[str, bytes]:
    """The port may be anyone's, so the token goes only to a server that has sniffd's own certificate."""
    if isinstance(connection.sock, ssl.SSLSocket) and settings.cert_file and settings.token_file:
        with suppress(UserError, ValueError):
            if connection.sock.getpeercert(binary_form=True) == own_certificate(settings.cert_file):
                return {"Authorization": b"Bearer " + read_secret(settings.token_file, "http.token_file")}
    return {}
