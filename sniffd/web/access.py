"""Who may do what. Every request passes `Admission`, and a route that writes also calls `check_write`."""

import base64
import hmac
import ipaddress
import time
from enum import Enum, auto
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sniffd.errors import HistoryError, UserError
from sniffd.settings.http import HttpSettings
from sniffd.user_files import read_secret
from sniffd.web.guesses import GuessLimit

MAX_BODY_BYTES = 16 * 1024
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


class Right(Enum):
    LOOK = auto()
    COUNT_HEADS = auto()


_RIGHTS_BY_SCHEME = {"Basic": set(Right), "Bearer": {Right.LOOK}}


class Access:
    """A password gives every right, and a token only reads. With neither set, only this machine writes."""

    def __init__(self, settings: HttpSettings) -> None:
        self._guess_limit = GuessLimit()
        self._secrets: dict[str, bytes] = {}  # by scheme
        if settings.password_file:
            password = read_secret(settings.password_file, "http.password_file")
            self._secrets["Basic"] = base64.b64encode(f"{settings.username}:".encode() + password)
        if path := settings.token_file:
            token = self._secrets["Bearer"] = read_secret(path, "http.token_file")
            if len(token.splitlines()) > 1:
                raise UserError(f"http.token_file: {path} has several lines; keep only the token")
        self.challenges = [f'{scheme} realm="sniffd"' for scheme in self._secrets]

    def rights(self, request: Request) -> set[Right]:
        if not self._secrets:
            return set(Right) if is_local(request) else {Right.LOOK}
        offered = request.headers.get("Authorization", "")
        scheme, _, secret = offered.partition(" ")
        expected = self._secrets.get(scheme := scheme.title())
        is_right = expected is not None and hmac.compare_digest(secret.strip(" ").encode("latin-1"), expected)
        # Tokens have an allowance of their own, so that wrong passwords do not lock a scraper out.
        client = f"{request.client and request.client.host} {scheme == 'Bearer'}"
        if offered and (seconds := self._guess_limit.attempt(client, offered, is_right, time.monotonic())):
            reason = f"too many wrong credentials; try again in {seconds} s"
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, reason, {"Retry-After": str(seconds)})
        if not is_right:
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "credentials are needed")
        return _RIGHTS_BY_SCHEME[scheme]


class Admission:
    """Gives each request its `state.body` and `state.rights`, or refuses it before any route is told."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, answer = Request(scope, receive), self._app
        try:
            # The body comes first: a client may miss a refusal if the connection closes on unread bytes.
            request.state.body = await _read_body(request)
            request.state.rights = self._access.rights(request)
        except ClientDisconnect:
            return
        except HTTPException as error:
            answer = response = await refusal(request, error)
            # A challenge would make the browser hold the page's own request behind a dialog.
            if error.status_code == HTTPStatus.UNAUTHORIZED and "X-Requested-With" not in request.headers:
                for challenge in self._access.challenges:
                    response.headers.append("WWW-Authenticate", challenge)
        await answer(scope, receive, send)


async def refusal(_: Request, error: Exception) -> Response:
    """Any error, as one line of plain text. The server logs those that were not meant for the user."""
    if isinstance(error, HTTPException):
        return PlainTextResponse(f"{error.detail}\n", error.status_code, error.headers)
    if isinstance(error, UserError):
        status = HTTPStatus.SERVICE_UNAVAILABLE if isinstance(error, HistoryError) else HTTPStatus.BAD_REQUEST
        return PlainTextResponse(f"{error}\n", status)
    return PlainTextResponse("failed; see the log\n", HTTPStatus.INTERNAL_SERVER_ERROR)


def check_write(request: Request, right: Right) -> None:
    if _is_from_another_site(request):
        raise HTTPException(HTTPStatus.FORBIDDEN, "another site's page may not write here")
    if right not in request.state.rights:
        reason = "a token only reads, and writing from another machine needs credentials"
        raise HTTPException(HTTPStatus.FORBIDDEN, f"{reason}; set http.username and http.password_file")
    # No form can send this type, and another site's script would need a consent that is never given.
    if request.headers.get("Content-Type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json")


def is_local(request: Request) -> bool:
    """Whether the client, the name that it asked for and the page that it came from are all on loopback.

    Another site can make its own name lead to 127.0.0.1. A proxy may rewrite Host and add no header, but
    the browser behind it still names the page's public address. nginx also passes requests on in HTTP/1.0,
    which no browser sends.
    """
    headers = request.headers
    pages = [headers[name] for name in ("Origin", "Referer") if name in headers]
    try:
        hosts = [urlsplit(url).hostname or "" for url in (f"//{headers.get('Host', '')}", *pages)]
    except ValueError:
        return False
    forwarded = request.scope.get("http_version") == "1.0" or any(name in headers for name in _PROXY_HEADERS)
    return not forwarded and all(map(is_loopback, [request.client.host if request.client else "", *hosts]))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _is_from_another_site(request: Request) -> bool:
    """Browsers send one of these headers with every POST, and no page can change them."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("Host")


async def _read_body(request: Request) -> bytes:
    too_large = HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"send at most {MAX_BODY_BYTES} bytes")
    if int(request.headers.get("Content-Length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY_BYTES:
            raise too_large
    return body
