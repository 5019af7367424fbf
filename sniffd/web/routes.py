"""What the HTTP server answers."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from http import HTTPStatus

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from sniffd.web.chart_json import chart_data
from sniffd.web.documents import Document, overview_document, status_document
from sniffd.web.downloads import download_csv, download_html
from sniffd.web.head_counts import add_head_count, list_head_counts, remove_head_counts
from sniffd.web.messages import Reader, Response, Route, Writer, json_response, refusal
from sniffd.web.room import Room
from sniffd.web.status_json import status_report


def metrics_route(collectors: Iterable[Collector]) -> Reader:
    registry = CollectorRegistry()
    for collector in collectors:
        registry.register(collector)
    ProcessCollector(registry=registry)
    return lambda _: Response(generate_latest(registry), "text/plain; version=0.0.4; charset=utf-8")


def room_routes(room: Room) -> dict[str, Route]:
    """The page links to its neighbours by relative URLs, so the routes may be mounted under a prefix."""
    return {
        "/": _document_route(status_document(room.title, in_overview=bool(room.fused_name))),
        "/status.json": lambda request: json_response(status_report(room, brief="brief" in request.query)),
        "/healthz": health_route(lambda: room.read_status().problem),
        "/chart.json": partial(chart_data, room),
        "/report.csv": partial(download_csv, room),
        "/report.html": partial(download_html, room),
        "/head-counts.json": partial(list_head_counts, room),
        "/head-counts/add": Writer(partial(add_head_count, room)),
        "/head-counts/remove": Writer(partial(remove_head_counts, room)),
    }


def overview_routes(rooms: Mapping[str, Room]) -> dict[str, Route]:
    """A page of all the rooms, and each room's own routes under /rooms/NAME/."""
    routes: dict[str, Route] = {
        "/": _document_route(overview_document({name: room.title for name, room in rooms.items()})),
        "/rooms.json": lambda _: json_response(
            {name: status_report(rooms[name], brief=True) for name in rooms}
        ),
    }
    for name, room in rooms.items():
        routes |= {f"/rooms/{name}{path}": route for path, route in room_routes(room).items()}
        routes[f"/rooms/{name}"] = _redirect_route(f"{name}/")
    return routes


def health_route(read_problem: Callable[[], str | None]) -> Reader:
    return lambda _: (
        refusal(HTTPStatus.SERVICE_UNAVAILABLE, problem) if (problem := read_problem()) else Response(b"ok\n")
    )


def _redirect_route(location: str) -> Reader:
    return lambda _: Response(b"", status=HTTPStatus.MOVED_PERMANENTLY, headers=(("Location", location),))


def _document_route(document: Document) -> Reader:
    headers = (("Content-Security-Policy", document.content_security_policy),)
    return lambda _: Response(document.html.encode(), "text/html; charset=utf-8", headers=headers)
