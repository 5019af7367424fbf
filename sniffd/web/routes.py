"""What the HTTP server answers."""

import json
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from typing import NamedTuple

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from sniffd.settings import Settings
from sniffd.tick import Status, Tick
from sniffd.web.documents import Document, index_document, status_document
from sniffd.web.status_json import status_report


class Response(NamedTuple):
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    headers: tuple[tuple[str, str], ...] = ()


Route = Callable[[], Response]


def metrics_route(collectors: Iterable[Collector]) -> Route:
    registry = CollectorRegistry()
    for collector in collectors:
        registry.register(collector)
    ProcessCollector(registry=registry)
    return lambda: Response(generate_latest(registry), "text/plain; version=0.0.4; charset=utf-8")


def room_routes(
    settings: Settings,
    read_status: Callable[[], Status],
    read_recent_ticks: Callable[[], list[Tick]],
    *,
    name: str = "",
    read_sniffers: Callable[[], Mapping[str, str | None]] | None = None,
    simulated: bool = False,
) -> dict[str, Route]:
    """The page links to its neighbours by relative URLs, so the routes may be mounted under a prefix."""

    def report() -> Response:
        sniffers = read_sniffers() if read_sniffers else {}
        fields = status_report(settings, read_status(), read_recent_ticks(), sniffers, name, simulated)
        body = json.dumps(fields, separators=(",", ":")).encode()
        return Response(body, "application/json", headers=(("Cache-Control", "no-store"),))

    return {
        "/": _document_route(status_document(name)),
        "/status.json": report,
        "/healthz": health_route(lambda: read_status().problem),
    }


def index_route(names: Iterable[str]) -> Route:
    """A page for "/" that links to rooms/NAME/ for each room, with NAME percent-encoded."""
    return _document_route(index_document(names))


def health_route(read_problem: Callable[[], str | None]) -> Route:
    def answer() -> Response:
        if problem := read_problem():
            return Response(f"{problem}\n".encode(), status=HTTPStatus.SERVICE_UNAVAILABLE)
        return Response(b"ok\n")

    return answer


def _document_route(document: Document) -> Route:
    headers = (("Content-Security-Policy", document.content_security_policy),)
    return lambda: Response(document.html.encode(), "text/html; charset=utf-8", headers=headers)
