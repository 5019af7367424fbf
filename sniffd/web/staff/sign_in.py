"""Signing in and out, and choosing the owner's password with the one-time code."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from pathlib import Path

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.own_address import is_loopback
from sniffd.daemon.accounts import MIN_PASSWORD_CHARACTERS, SESSION_SECONDS, Login, Right
from sniffd.daemon.site import Site
from sniffd.web.access import Access, check_write, host_of, is_encrypted, read_change
from sniffd.web.owner_code import VALID_HOURS, is_current_code, use_up_code
from sniffd.web.staff.layout import NO_STORE, form_page

_WAIT_SECONDS = 8
# A hash takes 16 MiB, which the allocator then keeps for the thread that made it.
_ONE_THREAD = ThreadPoolExecutor(1, "accounts")


class _Credentials(BaseModel):
    name: str
    password: str


class _Code(BaseModel):
    code: str = ""
    name: str = ""
    password: str = ""


def sign_in_routes(site: Site) -> list[Route]:
    return [
        Route("/sign-in", partial(_page, site)),
        route_in_turn("/sign-in", _sign_in),
        route_in_turn("/first-password", _choose_password),
        route_in_turn("/first-password/owners", _name_owners),
        Route("/sign-out", _sign_out, methods=["POST"]),
    ]


def _page(site: Site, request: Request) -> Response:
    access: Access = request.state.access
    return form_page(
        request,
        "sign_in",
        ["sign-in.js"],
        has_passwords=bool(access.accounts.all or access.settings_login),
        has_owner=bool(access.accounts.owners()),
        takes_code=site.folder is not None,
        command="sudo sniffd code" + " --hub" * site.is_hub,
        min_characters=MIN_PASSWORD_CHARACTERS,
    )


def _sign_in(request: Request) -> Response:
    access: Access = request.state.access
    typed = read_change(request, None, _Credentials, '{"name": TEXT, "password": TEXT}')
    if access.accounts.named(typed.name):
        refuse_in_clear(request)
    if not (login := access.check_password(request, typed.name, typed.password)):
        raise SettingsError.of({"password": "the name or the password is wrong"})
    return with_session(request, login, {})


def _name_owners(request: Request) -> Response:
    """Their names are told only to someone who has the code."""
    _read_code(request)
    return JSONResponse({"owners": request.state.access.accounts.owners()}, headers=NO_STORE)


def _choose_password(request: Request) -> Response:
    """Only the first code makes an owner. A second owner would leave the lost password at work."""
    access: Access = request.state.access
    typed, folder = _read_code(request)
    if owners := access.accounts.owners():
        account = access.accounts.named(typed.name)
        if not account or account.name not in owners:
            raise SettingsError.of(
                {"name": f"the code is for an owner's password; type {' or '.join(owners)}"}
            )
        login = access.accounts.change(account.name, typed.password)
    else:
        login = access.accounts.add(typed.name, typed.password, Right.CHANGE_SETTINGS)
    use_up_code(folder)
    return with_session(request, login, {} if owners else {"next": "set-up"})


def _read_code(request: Request) -> tuple[_Code, Path]:
    """What was typed and the state folder, if the code is right."""
    access: Access = request.state.access
    typed = read_change(request, None, _Code, '{"code": TEXT, "name": TEXT, "password": TEXT}')
    if access.state_folder is None:
        raise UserError("this sniffd has no folder to keep a password in; set state.folder")
    refuse_in_clear(request)
    is_right = is_current_code(access.state_folder, typed.code)
    access.limit_guesses(request, f"code {typed.code}", is_right)
    if not is_right:
        raise SettingsError.of({"code": f"it is wrong, used, or over {VALID_HOURS} hours old"})
    return typed, access.state_folder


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
    response, token = (
        JSONResponse(answer, headers=NO_STORE),
        access.sessions.begin(login),
    )
    secure = is_encrypted(request)
    response.set_cookie(access.cookie_name, token, SESSION_SECONDS, path=None, secure=secure, httponly=True)
    return response


def refuse_in_clear(request: Request) -> None:
    """Behind a proxy on this machine, only the page's address shows that the browser is on another."""
    page = host_of(request.headers.get("Origin", "//localhost"))
    if not (is_encrypted(request) or (request.client and all(map(is_loopback, (request.client.host, page))))):
        fix = "on the machine, `sudo systemd/install --set-up` turns it on"
        raise HTTPException(HTTPStatus.FORBIDDEN, f"this password is taken only over HTTPS; {fix}")


def route_in_turn(path: str, answer: Callable[[Request], Response]) -> Route:
    """For POSTs that check or change accounts. Each sees all that those before it have changed."""

    def answer_unless_late(request: Request, arrived: float) -> Response:
        if time.monotonic() - arrived > _WAIT_SECONDS:
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, "too many are signing in; try again soon")
        return answer(request)

    async def wait_for_turn(request: Request) -> Response:
        return await asyncio.wrap_future(_ONE_THREAD.submit(answer_unless_late, request, time.monotonic()))

    return Route(path, wait_for_turn, methods=["POST"])
