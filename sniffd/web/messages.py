"""What a route is given, and what it returns."""

import json
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import NamedTuple

NO_STORE = ("Cache-Control", "no-store")


class Request(NamedTuple):
    query: Mapping[str, str] = {}
    body: bytes = b""
    may_write: bool = False  # this client has credentials, or is on this machine


class Response(NamedTuple):
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    headers: tuple[tuple[str, str], ...] = ()


Reader = Callable[[Request], Response]


class Writer(NamedTuple):
    """A route that changes something. It takes only POST, and only from whoever may write."""

    handle: Reader


Route = Reader | Writer


def json_response(fields: object) -> Response:
    return Response(
        json.dumps(fields, separators=(",", ":")).encode(), "application/json", headers=(NO_STORE,)
    )


def refusal(status: HTTPStatus, reason: object, *headers: tuple[str, str]) -> Response:
    return Response(f"{reason}\n".encode(), status=status, headers=headers)
