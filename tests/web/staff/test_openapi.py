"""docs/openapi.json says what the server answers, and all that is meant for programs."""

import json
import re

import jsonschema
import pytest

from sniffd.reports.choices import By
from sniffd.web.staff.routes import staff_routes
from tests.support.background import room_with_a_printer
from tests.support.http_server import serving_as_installed
from tests.support.hub import hub_rooms
from tests.support.program import ROOT

API = json.loads((ROOT / "docs/openapi.json").read_text())
ONLY_FOR_THE_PAGE = {"chart", "checkup", "clock", "limit", "overview", "running", "backup", "hub", "join"}


def closed(schema):
    """Allows no key that it does not name, so that a new one must be described."""
    if not isinstance(schema, dict):
        return list(map(closed, schema)) if isinstance(schema, list) else schema
    return {
        **({"additionalProperties": False} if "properties" in schema else {}),
        **{key: closed(value) for key, value in schema.items()},
    }


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    path = tmp_path_factory.mktemp("hub") / "hub.db"
    rooms = [*hub_rooms(path), room_with_a_printer(history=path, name="lab")]
    rooms[0].save()
    with serving_as_installed(routes := staff_routes(rooms)) as server:
        server.user.ask("/rooms/cafe/head-counts/add", {"people": 12})  # for the example that edits it
        yield server.user, [route.path for route in routes]


@pytest.mark.parametrize("path", API["paths"])
def test_the_answer_is_as_described(hub, path):
    user, paths = hub
    [(method, operation)] = API["paths"][path].items()
    [(media_type, content)] = operation["responses"]["200"]["content"].items()
    body = operation["requestBody"]["content"]["application/json"]["example"] if method == "post" else None
    served = [
        prefix + path for prefix in ("", "/rooms/cafe")[: 1 if body == {} else 2] if prefix + path in paths
    ]
    for address in served or [f"/rooms/lab{path}"]:
        for query in ("", "?brief&total&all_hours&by=weekday&room=cafe"):
            status, answer = user.ask(address + query, body)
            assert (status, isinstance(answer, dict)) == (200, media_type == "application/json"), answer
            jsonschema.validate(answer, closed(content["schema"] | {"components": API["components"]}))


def test_every_json_route_is_described_or_only_for_the_page(hub):
    names = {path.rpartition("/")[2] for path in hub[1] if path.endswith(".json")}
    assert {
        name.removesuffix(".json") for name in names if f"/{name}" not in API["paths"]
    } <= ONLY_FOR_THE_PAGE
    assert API["components"]["parameters"]["by"]["schema"]["enum"] == list(By)


def test_every_route_that_the_manual_offers_to_scripts_is_described():
    offered = re.findall(r"`(/(?:head-counts|background)/\w+)`", (ROOT / "docs/sheets.md").read_text())
    assert {*offered} == {path for path, methods in API["paths"].items() if "post" in methods}
