"""What the staff's port answers. Starlette runs each plain function on a thread."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from http import HTTPStatus

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.outputs.status import Status, problems_of
from sniffd.web.access import require
from sniffd.web.staff.accounts import accounts_routes
from sniffd.web.staff.backup import backup_routes
from sniffd.web.staff.calendar import calendar_routes
from sniffd.web.staff.chart import chart_data
from sniffd.web.staff.head_counts import MAX_PEOPLE, HeadCountRoutes
from sniffd.web.staff.health import Finding
from sniffd.web.staff.joining import joining_routes
from sniffd.web.staff.layout import NO_STORE, staff_page
from sniffd.web.staff.notifications import notifications_routes
from sniffd.web.staff.overview import layout, overview_data, round_sections, sections
from sniffd.web.staff.reports import report_routes
from sniffd.web.staff.settings import settings_routes
from sniffd.web.staff.sign import door_sign
from sniffd.web.staff.sign_in import sign_in_routes
from sniffd.web.staff.status_json import last_day, status_report

MqttWarnings = Callable[[], Mapping[str, str]]  # as from HomeAssistant.warnings


def staff_routes(
    rooms: Sequence[Room],
    collectors: Iterable[Collector] = (),
    site: Site | None = None,
    check_machine: Callable[[], list[Finding]] = list,
    mqtt_warnings: MqttWarnings = dict,
) -> list[Route]:
    """A daemon's only room is at /. Rooms with names have a page of them all there, and /rooms/NAME/."""
    site = site or Site.unchangeable(rooms[0].settings, is_hub=bool(rooms[0].name))
    restarting = site.restarting.is_set
    routes = [
        metrics_route(collectors),
        Route("/running.json", lambda _: JSONResponse({"restarting": restarting()}, headers=NO_STORE)),
        Route("/checkup.json", partial(_checkup, check_machine)),
        *sign_in_routes(site),
        *accounts_routes(),
        *settings_routes(site),
        *backup_routes(site),
        *notifications_routes(site),
    ]
    if not site.is_hub:
        return routes + joining_routes(site) + _room_routes(site, rooms[0], "", mqtt_warnings)

    from sniffd.web.staff.hub import hub_routes  # its cryptography takes 6 MiB

    def statuses() -> list[Status]:
        return [room.status() for room in rooms]

    def overview(request: Request) -> Response:
        now, scripts = statuses(), ["clock.js", "period.js", "overview.js"]
        return staff_page(request, "overview", scripts, site=site, sections=sections(now), layout=layout(now))

    def round_of_rooms(request: Request) -> Response:
        parts = round_sections(rooms)
        return staff_page(
            request, "round", ["head-counts.js"], sections=parts, layout="", max_people=MAX_PEOPLE
        )

    def briefly(_: Request) -> Response:
        return JSONResponse(overview_data(statuses(), mqtt_warnings())["rooms"], headers=NO_STORE)

    routes += [
        Route("/", overview),
        Route("/head-counts", round_of_rooms),
        Route(
            "/overview.json",
            lambda _: JSONResponse(overview_data(statuses(), mqtt_warnings()), headers=NO_STORE),
        ),
        Route("/rooms.json", briefly),
        *report_routes(rooms, "", is_building=True),
        *calendar_routes(site, rooms),
        *hub_routes(site),
        Route("/healthz", lambda _: _health(problems_of(statuses()))),
    ]
    for room in rooms:
        routes.append(Route(f"/rooms/{room.name}", RedirectResponse(f"{room.name}/", 301)))
        routes += _room_routes(site, room, f"/rooms/{room.name}", mqtt_warnings)
        routes += settings_routes(site, room.name, f"/rooms/{room.name}")
    return routes


def metrics_route(collectors: Iterable[Collector]) -> Route:
    registry = CollectorRegistry()
    for collector in collectors:
        registry.register(collector)
    ProcessCollector(registry=registry)

    async def scrape(_: Request) -> Response:  # on the server's own thread, so it never queues behind reports
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    return Route("/metrics", scrape)


def _room_routes(site: Site, room: Room, prefix: str, mqtt_warnings: MqttWarnings) -> list[Route]:
    """The page links to its neighbours by relative URLs, so they work under any prefix."""

    def as_json(answer: Callable[[Request], object], request: Request) -> Response:
        return JSONResponse(answer(request), headers=NO_STORE)

    def page(request: Request) -> Response:
        scripts = [
            "clock.js",
            "chart.js",
            "history.js",
            "period.js",
            "head-counts.js",
            "equipment.js",
            "limit.js",
            "status.js",
        ]
        return staff_page(request, "room", scripts, site=site, room=room.status(), max_people=MAX_PEOPLE)

    return [
        Route(f"{prefix}/", page),
        Route(f"{prefix}/status.json", partial(as_json, partial(_status, mqtt_warnings, room))),
        Route(f"{prefix}/chart.json", partial(as_json, partial(chart_data, room))),
        Route(f"{prefix}/healthz", lambda _: _health(filter(None, [room.status().problem]))),
        Route(f"{prefix}/sign.html", partial(door_sign, room.status)),
        *report_routes([room], prefix, is_building=False),
        *calendar_routes(site, [room], room.name, prefix),
        *(
            Route(prefix + path, partial(as_json, answer), methods=[method])
            for path, (method, answer) in HeadCountRoutes(site, room).routes().items()
        ),
    ]


def _status(mqtt_warnings: MqttWarnings, room: Room, request: Request) -> dict[str, object]:
    """A `brief` one leaves out the history, which is nearly all of its size."""
    status = room.status()
    past = {} if "brief" in request.query_params else {"history": last_day(room.store, status.now)}
    return status_report(status, mqtt_warnings().get(room.name)) | past


def _checkup(check_machine: Callable[[], list[Finding]], request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    return JSONResponse([finding._asdict() for finding in check_machine()], headers=NO_STORE)


def _health(problems: Iterable[str]) -> Response:
    text = "\n".join(problems)
    return PlainTextResponse(f"{text or 'ok'}\n", HTTPStatus.SERVICE_UNAVAILABLE if text else HTTPStatus.OK)
