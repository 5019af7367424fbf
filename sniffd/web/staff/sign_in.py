"""Signing in and out, and choosing the owner's password with the one-time code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.own_address import is_loopback
from sniffd.daemon.accounts import MIN_PASSWORD_CHARACTERS, SESSION_SECONDS, Login, Right
from sniffd.daemon.site import Site
from sniffd.web.access import Access, check_write, is_encrypted, read_change
from sniffd.web.owner_code import VALID_HOURS, is_current_code, use_up_code
from sniffd.web.staff.layout import NO_STORE, form_page

_WAIT_SECONDS = 8
_ONE_AT_A_TIME = threading.Lock()
_EXAMPLE = '{"name": TEXT, "password": TEXT}'


class _Credentials(BaseModel):
    name: str
    password: str
    code: str = ""


def sign_in_routes(site: Site) -> list[Route]:
    return [
        Route("/sign-in", partial(_page, site)),
        Route("/sign-in", _sign_in, methods=["POST"]),
        Route("/first-password", partial(_choose_password, site), methods=["POST"]),
        Route("/sign-out", _sign_out, methods=["POST"]),
    ]


def _page(site: Site, request: Request) -> Response:
    access: Access = request.state.access
    return form_page(
        request,
        "sign_in",
        ["sign-in.js"],
        has_passwords=bool(access.accounts.all or access.settings_login),
        takes_code=site.folder is not None,
        command="sudo sniffd code" + " --hub" * site.is_hub,
        min_characters=MIN_PASSWORD_CHARACTERS,
    )


def _sign_in(request: Request) -> Response:
    access: Access = request.state.access
    typed = read_change(request, None, _Credentials, _EXAMPLE)
    if access.accounts.named(typed.name):
        refuse_in_clear(request)
    with one_hash_at_a_time(request):
        login = access.check_password(typed.name, typed.password)
        access.limit_guesses(request, f"{typed.name}:{typed.password}", login is not None)
    if login is None:
        raise SettingsError.of({"password": "the name or the password is wrong"})
    return with_session(request, login, {})


def _choose_password(site: Site, request: Request) -> Response:
    access: Access = request.state.access
    typed = read_change(request, None, _Credentials, _EXAMPLE.replace("{", '{"code": TEXT, '))
    if site.folder is None:
        raise UserError("this sniffd has no folder to keep a password in; set state.folder")
    refuse_in_clear(request)
    with one_hash_at_a_time(request):
        is_right = is_current_code(site.folder, typed.code)
        access.limit_guesses(request, typed.code, is_right)
        if not is_right:
            raise SettingsError.of({"code": f"it is wrong, used, or over {VALID_HOURS} hours old"})
        is_first = not access.accounts.all
        login = access.accounts.put(typed.name, typed.password, Right.CHANGE_SETTINGS)
        use_up_code(site.folder)
    return with_session(request, login, {"next": "set-up"} if is_first else {})


def _sign_out(request: Request) -> Response:
    check_write(request, None)
    access: Access = request.state.access
    if login := request.state.login:
        access.sessions.end(request.cookies[access.cookie_name], login)
    response = JSONResponse({})
    response.set_cookie(access.cookie_name, "", max_age=0, path=None)
    return response


def with_session(request: Request, login: Login, answer: dict[str, str]) -> Response:
    """The cookie names no path, so it holds for this route's folder, also under a proxy's prefix."""
    access: Access = request.state.access
    response, token = JSONResponse(answer, headers=NO_STORE), access.sessions.begin(login)
    secure = is_encrypted(request)
    response.set_cookie(access.cookie_name, token, SESSION_SECONDS, path=None, secure=secure, httponly=True)
    return response


def refuse_in_clear(request: Request) -> None:
    """Behind a proxy on this machine, only the page's address shows that the browser is on another."""
    page = urlsplit(request.headers.get("Origin", "//localhost")).hostname or ""
    if not (is_encrypted(request) or (request.client and all(map(is_loopback, (request.client.host, page))))):
        fix = "on the machine, `sudo systemd/install --set-up` turns it on"
        raise HTTPException(HTTPStatus.FORBIDDEN, f"this password is taken only over HTTPS; {fix}")


@contextmanager
def one_hash_at_a_time(request: Request) -> Iterator[None]:
    """A hash takes memory, and a code must work only once. A client that has to wait costs no hash."""
    if not _ONE_AT_A_TIME.acquire(timeout=_WAIT_SECONDS):
        raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, "too many are signing in; try again in a moment")
    try:
        request.state.access.limit_guesses(request, "", True)
        yield
    finally:
        _ONE_AT_A_TIME.release()
