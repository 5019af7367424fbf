"""The page on which the owner says who may sign in."""

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.daemon.accounts import MIN_PASSWORD_CHARACTERS, Right
from sniffd.web.access import Access, read_change
from sniffd.web.staff.layout import owner_page
from sniffd.web.staff.sign_in import refuse_in_clear, route_in_turn, with_session


class _Named(BaseModel):
    name: str


class _Account(_Named):
    password: str
    right: Right


class _Change(_Named):
    password: str | None = None
    right: Right | None = None


def accounts_routes() -> list[Route]:
    return [
        Route("/accounts", _page),
        route_in_turn("/accounts", _add),
        route_in_turn("/change-account", _change),  # it sets a cookie, which holds for the route's folder
        route_in_turn("/accounts/remove", _remove),
    ]


def _page(request: Request) -> Response:
    access: Access = request.state.access
    return owner_page(
        request,
        "accounts",
        ["accounts.js"],
        accounts=access.accounts.all,
        settings_login=access.settings_login and access.settings_login.name,
        anyone_looks=not access.challenges,
        min_characters=MIN_PASSWORD_CHARACTERS,
    )


def _add(request: Request) -> Response:
    typed = read_change(request, Right.CHANGE_SETTINGS, _Account, "a name, a password and a right")
    refuse_in_clear(request)
    request.state.access.accounts.add(typed.name, typed.password, typed.right)
    return JSONResponse({})


def _change(request: Request) -> Response:
    """A new password ends the account's sessions, but for that of whoever changes their own."""
    access: Access = request.state.access
    typed = read_change(request, Right.CHANGE_SETTINGS, _Change, "a name, and a password or a right")
    refuse_in_clear(request)
    login = access.accounts.change(typed.name, typed.password, typed.right)
    return JSONResponse({}) if access.signed_in(request) else with_session(request, login, {})


def _remove(request: Request) -> Response:
    typed = read_change(request, Right.CHANGE_SETTINGS, _Named, '{"name": TEXT}')
    request.state.access.accounts.remove(typed.name)
    return JSONResponse({})
