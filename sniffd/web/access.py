"""Who may do what. Every request passes `Admission`, and a route that writes also calls `check_write`."""

import base64
import hmac
import time
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sniffd.core.errors import ConflictError, HistoryError, SettingsError, UserError
from sniffd.core.own_address import is_loopback
from sniffd.core.user_files import read_secret
from sniffd.daemon.accounts import Accounts, Login, Right, is_same_name
from sniffd.settings.http import HttpSettings
from sniffd.web.guesses import GuessLimit

MAX_REQUEST_BYTES = 32 * 1024  # of its line and headers
MAX_BODY_BYTES = 16 * 1024
# These need no credentials, and check for themselves what they are sent.
OPEN_PATHS = frozenset({"/sign-in", "/first-password", "/first-password/owners", "/sign-out", "/join"})
# Its route reads the body itself, once it has checked the right.
UPLOAD_PATH = "/backup/restore"
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")  # how their names begin
_RIGHT_BY_SCHEME = {"Basic": Right.COUNT_HEADS, "Bearer": Right.LOOK}
_TO_DO = {Right.LOOK: "look", Right.COUNT_HEADS: "count heads", Right.CHANGE_SETTINGS: "change settings"}

_STATUS_OF = {HistoryError: HTTPStatus.SERVICE_UNAVAILABLE, ConflictError: HTTPStatus.CONFLICT}
Body = TypeVar("Body", bound=BaseModel)


class Access:
    """An account has the right that it was given. The settings' password counts heads, and a token reads.

    With neither of those set, anyone may look, and this machine counts heads until there are accounts.
    """

    def __init__(self, settings: HttpSettings, state_folder: Path | None = None) -> None:
        self.state_folder = state_folder
        self.accounts = Accounts(state_folder)
        self.sessions = self.accounts.sessions
        # A browser sends a cookie to every port, and a hub may share its machine with a sensor.
        self.cookie_name = f"sniffd-{settings.address[1]}"
        self._guess_limit = GuessLimit()
        self._secrets: dict[str, bytes] = {}  # by scheme
        self.settings_login: Login | None = None
        if settings.username and settings.password_file:
            password = read_secret(settings.password_file, "http.password_file")
            self._secrets["Basic"] = base64.b64encode(f"{settings.username}:".encode() + password)
            self.settings_login = Login(settings.username, _RIGHT_BY_SCHEME["Basic"], password)
        if path := settings.token_file:
            token = self._secrets["Bearer"] = read_secret(path, "http.token_file")
            if len(token.splitlines()) > 1:
                raise UserError(f"http.token_file: {path} has several lines; keep only the token")
        self.challenges = [f'{scheme} realm="sniffd"' for scheme in self._secrets]
        self.sessions.keep_only({login.name for login in self._logins()})

    def _logins(self) -> list[Login]:
        return [*self.accounts.logins(), *filter(None, [self.settings_login])]

    def signed_in(self, request: Request) -> Login | None:
        token = request.cookies.get(self.cookie_name, "")
        return next((login for login in self._logins() if self.sessions.holds(token, login)), None)

    def check_password(self, request: Request, name: str, password: str) -> Login | None:
        """Slow, except for a client that must wait, and for a password that was just found wrong."""
        self.limit_guesses(request, "", True)
        account, own = self.accounts.named(name), self.settings_login
        # With the stored hash in it, a guess is a new one once the password has changed.
        guess, login = f"password {(name, password, account and account.password.digest)}", None
        if own and is_same_name(own.name, name) and hmac.compare_digest(own.credential, password.encode()):
            login = own
        elif not self._guess_limit.is_known_wrong(guess):
            login = self.accounts.check(name, password)
        self.limit_guesses(request, guess, login is not None)
        return login

    def rights(self, request: Request) -> set[Right]:
        if login := self.signed_in(request):
            return login.right.with_lesser()
        if not self._secrets:
            is_trusted = is_local(request) and not self.accounts.all
            return (Right.COUNT_HEADS if is_trusted else Right.LOOK).with_lesser()
        if request.scope["path"] in OPEN_PATHS:
            return set()
        offered = request.headers.get("Authorization", "")
        scheme, _, secret = offered.partition(" ")
        expected = self._secrets.get(scheme := scheme.title())
        is_right = expected is not None and hmac.compare_digest(secret.strip(" ").encode("latin-1"), expected)
        if offered:
            kind = "token" if scheme == "Bearer" else "password"
            self.limit_guesses(request, f"header {offered}", is_right, kind)
        if not is_right:
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "credentials are needed")
        return _RIGHT_BY_SCHEME[scheme].with_lesser()

    def limit_guesses(self, request: Request, offered: str, is_right: bool, kind: str = "password") -> None:
        """Each kind has an allowance of its own, so that wrong passwords do not lock a scraper out."""
        client = f"{request.client and request.client.host} {kind}"
        if seconds := self._guess_limit.attempt(client, offered, is_right, time.monotonic()):
            reason = f"too many wrong credentials; try again in {seconds} s"
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, reason, {"Retry-After": str(seconds)})


class Admission:
    """Gives each request its `state` (access, body, login and rights), or refuses it before any route.

    The login and the rights are those on arrival, and are for what a page shows. `require` decides.
    """

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, answer = Request(scope, receive), self._app
        request.state.access = self._access
        try:
            _check_head(scope)
            # The body comes first: a client may miss a refusal if the connection closes on unread bytes.
            request.state.body = b"" if scope["path"] == UPLOAD_PATH else await _read_body(request)
            request.state.login = self._access.signed_in(request)
            request.state.rights = self._access.rights(request)
        except ClientDisconnect:
            return
        except HTTPException as error:
            answer = await refusal(request, error)
        await answer(scope, receive, send)


async def refusal(request: Request, error: Exception) -> Response:
    """Any error, as one line of plain text. The server logs those that were not meant for the user."""
    if isinstance(error, HTTPException):
        if error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) and _opens_a_page(request):
            wanted = request.url.path[1:] + (request.url.query and f"?{request.url.query}")
            query = wanted and f"?{urlencode({'next': wanted})}"
            return RedirectResponse(f"{root_of(request)}sign-in{query}", HTTPStatus.SEE_OTHER)
        response = PlainTextResponse(f"{error.detail}\n", error.status_code, error.headers)
        # A challenge would make the browser hold the page's own request behind a dialog.
        if error.status_code == HTTPStatus.UNAUTHORIZED and "X-Requested-With" not in request.headers:
            for challenge in request.state.access.challenges:
                response.headers.append("WWW-Authenticate", challenge)
        return response
    if isinstance(error, SettingsError):
        return JSONResponse({"message": str(error), "errors": error.by_setting}, HTTPStatus.BAD_REQUEST)
    if isinstance(error, UserError):
        statuses = (status for kind, status in _STATUS_OF.items() if isinstance(error, kind))
        return PlainTextResponse(f"{error}\n", next(statuses, HTTPStatus.BAD_REQUEST))
    return PlainTextResponse("failed; see the log\n", HTTPStatus.INTERNAL_SERVER_ERROR)


def root_of(request: Request) -> str:
    """The way to / from the requested path. It is relative, so that it holds under a proxy's prefix."""
    return "../" * (request.url.path.count("/") - 1) or "./"


def require(request: Request, right: Right) -> None:
    """Asks afresh, since the account may be gone by now. After a long wait, call it again."""
    if right not in request.state.access.rights(request):
        raise HTTPException(HTTPStatus.FORBIDDEN, f"sign in with an account that may {_TO_DO[right]}")


def read_change(request: Request, right: Right | None, model: type[Body], example: str) -> Body:
    """The body of a request that passes `check_write`. `example` is for the message."""
    check_write(request, right)
    try:
        return model.model_validate_json(request.state.body)
    except ValidationError:
        raise UserError(f"send {example}") from None


def check_write(request: Request, right: Right | None, media_type: str = "application/json") -> None:
    if _is_from_another_site(request):
        raise HTTPException(HTTPStatus.FORBIDDEN, "another site's page may not write here")
    if right:
        require(request, right)
    # No form can send this type, and another site's script would need a consent that is never given.
    if request.headers.get("Content-Type", "").partition(";")[0].strip().lower() != media_type:
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"send Content-Type: {media_type}")


def is_local(request: Request) -> bool:
    """Whether the client, the name that it asked for and the page that it came from are all on loopback.

    Another site can make its own name lead to 127.0.0.1. A proxy may rewrite Host and add no header, but
    the browser behind it still names the page's public address. nginx also passes requests on in HTTP/1.0,
    which no browser sends.
    """
    headers = request.headers
    pages = [headers[name] for name in ("Origin", "Referer") if name in headers]
    hosts = map(host_of, (f"//{headers.get('Host', '')}", *pages))
    is_marked = any(name.startswith(_PROXY_HEADERS) for name in headers)
    forwarded = is_marked or request.scope.get("http_version") == "1.0"
    return not forwarded and all(map(is_loopback, [request.client.host if request.client else "", *hosts]))


def host_of(url: str) -> str:
    """Empty if it has none, or is no URL."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_encrypted(request: Request) -> bool:
    """By sniffd, or by a proxy in front of it, whose address the browser names."""
    return request.scope["scheme"] == "https" or request.headers.get("Origin", "").startswith("https://")


def _opens_a_page(request: Request) -> bool:
    """Browsers ask for HTML by name, and scrapers and scripts do not."""
    return request.method == "GET" and "text/html" in request.headers.get("Accept", "")


def _is_from_another_site(request: Request) -> bool:
    """Browsers send one of these headers with every POST, and no page can change them."""
    origin = request.headers.get("Origin")
    if origin is not None and not host_of(origin):
        return True
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    return origin is not None and origin.partition("://")[2] != request.headers.get("Host")


def _check_head(scope: Scope) -> None:
    address = len(scope["raw_path"]) + len(scope["query_string"])
    if address > MAX_REQUEST_BYTES:
        raise HTTPException(HTTPStatus.REQUEST_URI_TOO_LONG)
    if address + sum(len(b"%s: %s\r\n" % header) for header in scope["headers"]) > MAX_REQUEST_BYTES:
        raise HTTPException(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)


async def _read_body(request: Request) -> bytes:
    too_large = HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"send at most {MAX_BODY_BYTES} bytes")
    if int(request.headers.get("Content-Length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY_BYTES:
            raise too_large
    return body
