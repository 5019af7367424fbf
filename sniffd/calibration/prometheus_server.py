"""Asks Prometheus's HTTP API, and names the cause when that fails."""

import base64
import json
import ssl
import textwrap
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import Request, urlopen

from sniffd.core.errors import UserError

_API = "/api/v1/"
_TIMEOUT_SECONDS = 60
_MAX_ANSWER_BYTES = 64 << 20
_MAX_REASON_CHARACTERS = 200
_NOT_READY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
# By the `errorType` in Prometheus's answer.
_QUERY_FIXES = {
    "timeout": "try again, choose one sensor with --label, or raise Prometheus's --query.timeout",
    "execution": "choose one sensor with --label, or raise the limit of Prometheus's that it names",
}


class PrometheusServer:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            # A / ? or # in the password ends the host early, and would put the rest into messages.
            if "@" in parts.path + parts.query + parts.fragment:
                raise UserError("--prometheus: in the login, write / as %2F, ? as %3F and # as %23")
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise UserError("--prometheus: write the server's address like http://localhost:9090")
        # The password stays out of `url`, which messages show.
        self._login, _, host = parts.netloc.rpartition("@")
        self.url = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"

    def ask(self, endpoint: str, **parameters: object) -> Any:
        """The `data` of the answer."""
        request = Request(f"{self.url}{_API}{endpoint}?{urlencode(parameters)}")
        if self._login:
            login = base64.b64encode(unquote(self._login).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {login}")
        try:
            try:
                response = urlopen(request, timeout=_TIMEOUT_SECONDS)
            except HTTPError as refusal:
                response = refusal
            with response:
                body = response.read(_MAX_ANSWER_BYTES + 1)
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            untrusted = isinstance(cause, ssl.SSLCertVerificationError)
            fix = "name its authority in SSL_CERT_FILE" if untrusted else "check that Prometheus runs there"
            raise UserError(f"cannot reach {self.url}: {str(cause).strip()}; {fix}") from None
        if len(body) > _MAX_ANSWER_BYTES:
            raise UserError(f"{self.url} answers with more than 64 MiB; choose one sensor with --label")
        answer = _json_object(body)
        if response.status == HTTPStatus.OK and "data" in answer:
            return answer["data"]
        moved_to = None if response.url == request.full_url else _base_address(response.url)
        raise UserError(f"{self.url} {self._explain(response.status, answer, moved_to)}")

    def _explain(self, status: int, answer: dict[str, Any], moved_to: str | None) -> str:
        if "errorType" in answer:
            reason = textwrap.shorten(str(answer.get("error")), _MAX_REASON_CHARACTERS)
            fix = _QUERY_FIXES.get(str(answer["errorType"]), "Prometheus's log may say more")
            return f"answers {status}: {reason}; {fix}"
        if status in _NOT_READY:
            return f"answers {status}, so Prometheus is still starting, or is down behind a proxy; try later"
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            return "redirects in a loop, or to nowhere; give the address of Prometheus itself"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            if not self._login:
                return f"answers {status}; give a login, as in https://USER:PASSWORD@HOST"
            if moved_to:
                return f"redirects to {moved_to}, where the login is not sent; if you trust it, give that"
            return f"answers {status} to the login; check the user and the password"
        if moved_to:
            return (
                f"redirects to {moved_to}, which does not answer as Prometheus does; "
                "give an address that needs no sign-in page"
            )
        if status == HTTPStatus.OK:
            return "does not answer as Prometheus does; check its address"
        return f"answers {status} there; check that it is the address of Prometheus, not of sniffd or Grafana"


def _json_object(body: bytes) -> dict[str, Any]:
    """Empty for anything else, such as a proxy's page."""
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _base_address(url: str) -> str:
    """As --prometheus takes it, and without a login or a query, which may hold secrets."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.partition(_API)[0]}"
