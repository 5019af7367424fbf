"""The page on which the owner says where notifications go, and what they tell of."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal
from urllib.parse import quote, urlencode

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import SettingsError, UserError
from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.settings.notifications import MAX_DESTINATIONS, SERVICES, Destination
from sniffd.web.access import read_change
from sniffd.web.staff.layout import owner_page
from sniffd.web.staff.settings import field_states

_MAILBOX = r"[\w.+'=-]+@[\w-]+(\.[\w-]+)+"
_SERVER = r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[0-9a-fA-F:]+\]"
_CHANGING = threading.Lock()


class _Form(BaseModel):
    """A new destination, or the `id` of one that is saved."""

    id: str = ""
    service: str = ""
    address: str = ""
    to: str = ""
    server: str = ""
    port: str = ""
    security: Literal["starttls", "ssl", "insecure"] = "starttls"
    username: str = ""
    password: str = ""
    sender: str = ""


def notifications_routes(site: Site) -> list[Route]:
    def post(path: str, act: Callable[[Site, _Form], None]) -> Route:
        def answer(request: Request) -> Response:
            act(
                site,
                read_change(request, Right.CHANGE_SETTINGS, _Form, "a service and its address, or an id"),
            )
            return JSONResponse({})

        return Route(f"/notifications/{path}", answer, methods=["POST"])

    page = Route("/notifications", partial(_page, site))
    return [page, post("add", _add), post("remove", _remove), post("test", _test)]


def _page(site: Site, request: Request) -> Response:
    return owner_page(
        request,
        "notifications",
        ["notifications.js"],
        site=site,
        services=SERVICES,
        choices=[(key, service.name) for key, service in SERVICES.items()],
        failures=dict(site.notifier.failures),
        state_of=field_states(site, "", site.settings),
    )


def _add(site: Site, form: _Form) -> None:
    from sniffd.outputs.notifications.sending import service_for  # Apprise takes memory

    for destination in (added := _typed(form)):  # Apprise checks more, and connects to nothing
        service_for(destination)
    with _CHANGING:
        _store(site, [*site.settings.notifications.destinations, *added])


def _remove(site: Site, form: _Form) -> None:
    with _CHANGING:
        _store(site, [each for each in site.settings.notifications.destinations if each.id != form.id])


def _store(site: Site, destinations: Sequence[Destination]) -> None:
    site.change({"notifications.send_to": [each.text for each in destinations] or None})


def _test(site: Site, form: _Form) -> None:
    if site.folder is None:  # as in the demo
        raise UserError("this sniffd has no folder to keep settings in, and sends nothing; set state.folder")
    saved = [each for each in site.settings.notifications.destinations if each.id == form.id]
    if form.id and not saved:
        raise UserError("it has been removed; load the page again")
    for destination in saved or _typed(form):
        try:
            site.notifier.test(destination)
        except UserError as error:
            raise UserError(f"the test was not sent. {destination!r}: {error}") from None


def _typed(form: _Form) -> list[Destination]:
    addresses = _mail_addresses(form) if form.service == "email" else [form.address.strip()]
    try:
        return [Destination.read(f"{form.service}+{address}") for address in addresses]
    except ValueError as error:
        raise SettingsError.of({"server" if form.service == "email" else "address": str(error)}) from None


def _mail_addresses(form: _Form) -> list[str]:
    """One for each recipient, so that trying again for one does not send it to the others twice."""
    recipients = re.findall(r"[^\s,;]+", form.to)
    server, port, username = form.server.strip(), form.port.strip(), form.username.strip()
    sender = form.sender.strip() or username
    errors = {}
    if not (recipients and all(re.fullmatch(_MAILBOX, each) for each in recipients)):
        errors["to"] = "write addresses like desk@example.org, with commas between them"
    elif len(recipients) > MAX_DESTINATIONS:
        errors["to"] = f"write at most {MAX_DESTINATIONS}, or use a mailing list"
    if not re.fullmatch(_SERVER, server):
        errors["server"] = "write only its name, like smtp.example.org; the port is set apart"
    if port and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        errors["port"] = "type a number up to 65535, or leave it empty"
    if bool(username) != bool(form.password):
        errors["password" if username else "username"] = "an account and its password go together"
    elif not (username + form.password).isascii():
        errors["password"] = "an account or password with accents cannot be sent; choose one without"
    if form.password and form.security == "insecure":
        errors["security"] = "a password is sent only with encryption"
    if not re.fullmatch(_MAILBOX, sender):
        errors["sender"] = "write the address that the mail comes from, like sniffd@example.org"
    if errors:
        raise SettingsError.of(errors)
    login = f"{quote(username, safe='')}:{quote(form.password, safe='')}@" * bool(username)
    start = f"{form.security}://{login}{server}{port and ':'}{port}/?"
    return [start + urlencode({"to": each, "from": sender}) for each in recipients]
