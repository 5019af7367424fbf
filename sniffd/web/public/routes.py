"""What the public port answers. A crowd of readers shares one answer, and none of them gets a thread."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sniffd.settings.public import PublicSettings
from sniffd.web.public.rooms import PublicRoom, Reader, shown_rooms
from sniffd.web.public.views import View, draw
from sniffd.web.server import HttpServer, Limits

log = logging.getLogger(__name__)

LIMITS = Limits(connections=256, processor_share=0.25)
FRESH_SECONDS = 1.0
_VIEWS: dict[str, View] = {"/": "phone", "/display": "display", "/embed": "embed", "/busy.json": "json"}


def public_server(
    settings: PublicSettings, readers: Sequence[Reader], ids: Mapping[str, str] = {}
) -> HttpServer | None:
    """None while the port is off."""
    if settings.http is None:
        return None
    return HttpServer(settings.http, public_routes(settings, readers, ids), "public", LIMITS)


def public_routes(
    settings: PublicSettings, readers: Sequence[Reader], ids: Mapping[str, str] = {}
) -> list[Route]:
    """Each takes ?room= and ?floor=. All are in one folder, so their links work under any prefix.

    `ids` has a room's id under each name that it has had, in lower case.
    """
    shown = shown_rooms(readers)
    for status in (read() for read in shown):
        if status.settings.room.capacity is None:
            log.warning("%s: visitors cannot be told how busy it is; set room.capacity", status.title)
    answers = _Answers(settings.title, shown, ids)
    return [Route(path, partial(answers.get, view)) for path, view in _VIEWS.items()]


class _Answers:
    """Reads the rooms at most once a second, and draws a view again only when they have changed."""

    def __init__(self, title: str, readers: Sequence[Reader], ids: Mapping[str, str]) -> None:
        self._title, self._readers, self._ids = title, readers, ids
        self._rooms: list[PublicRoom] = []
        self._read_at = -math.inf
        self._drawn: dict[tuple[View, str, str], Response] = {}

    async def get(self, view: View, request: Request) -> Response:
        self._refresh()
        name, floor = (request.query_params.get(key, "").strip().casefold() for key in ("room", "floor"))
        if (view, name, floor) not in self._drawn:
            response = draw(view, self._title, self._choose(name, floor), self._rooms)
            response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            self._drawn[view, name, floor] = response
        return self._drawn[view, name, floor]

    def _refresh(self) -> None:
        if time.monotonic() - self._read_at >= FRESH_SECONDS:
            rooms = [PublicRoom.of(read()) for read in self._readers]
            if rooms != self._rooms:
                self._rooms, self._drawn = rooms, {}
            self._read_at = time.monotonic()

    def _choose(self, name: str, floor: str) -> list[PublicRoom]:
        """A room that is left out gets the same refusal as one that does not exist."""
        named = [room for room in self._rooms if name in ("", room.id.casefold(), room.name.casefold())]
        named = named or [room for room in self._rooms if room.id == self._ids.get(name)]
        chosen = [room for room in named if floor in ("", (room.floor or "").casefold())]
        if (name or floor) and not chosen:
            reason = "there is no such room or floor; busy.json lists them"
            raise HTTPException(HTTPStatus.NOT_FOUND, reason, {"Access-Control-Allow-Origin": "*"})
        return chosen
