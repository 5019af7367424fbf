"""The pages say sensor and hub, in plain words, whatever is wrong."""

import re

import pytest

from sniffd.core.reasons import COUNT_LOST, Reason
from sniffd.daemon.site import Site
from sniffd.hub.sensor_state import PROBLEMS
from sniffd.outputs.status import Reception
from sniffd.settings.resolver import settings_of
from sniffd.web.staff.routes import staff_routes
from tests.support.http_server import serving_as_installed
from tests.support.program import ROOT
from tests.support.ticks import counting_room, make_tick

# A flag and a file keep the names under which they were released.
JARGON = re.compile(r"(?i)(?<!--)sniffer|fuser(?!\.toml)|in a replay|partial window|" + "|".join(Reason))
_WORDS_IN_JSON = {"text", "problem", "doubt", "obstacle", "count_obstacle", "caution", "set_aside", "note"}


def words(answer, key=None):
    """What a reader gets to see of a page, or of the JSON that fills it."""
    if isinstance(answer, dict):
        return " ".join(words(value, key) for key, value in answer.items())
    if isinstance(answer, list):
        return " ".join(words(value, key) for value in answer)
    if key is None:
        return re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", answer)
    return str(answer) if key in _WORDS_IN_JSON else ""


@pytest.mark.parametrize(("name", "source"), [("", "radio"), ("", "recording"), ("lab", "sniffers")])
def test_no_page_shows_the_names_of_the_code(tmp_path, name, source):
    doubts = [reason.value for reason in Reason if reason not in COUNT_LOST]
    room = counting_room(make_tick(warnings=doubts), source=source, name=name, history=tmp_path / "db")
    room.reception = Reception(sniffers={f"pi-{at}": text for at, text in enumerate(PROBLEMS.values())})
    prefix = name and f"/rooms/{name}"
    own = ["/", "/settings", "/set-up", "/sign.html"]
    own += ["/status.json", "/chart.json", "/limit.json", "/head-counts.json"]
    site = Site.unchangeable(settings_of({"fusion.rooms": name}), bool(name))
    paths = ["/", "/settings", "/hub", "/accounts", *(prefix + path for path in own)]
    with serving_as_installed(staff_routes([room], site=site)) as server:
        assert server.user.ask(f"{prefix}/head-counts/add", {"people": 3})[0] == 200
        shown = [
            words(server.user.get(path)) for path in paths + ["/head-counts", "/overview.json"] * bool(name)
        ]
        for lost in COUNT_LOST:
            room.counter.publish(make_tick(30, warnings=[lost.value]))
            shown.append(words(server.user.get(f"{prefix}/status.json")))
    assert "quiet phones are missed" in " ".join(shown)
    assert JARGON.findall(" ".join(shown)) == []


def test_no_template_or_script_holds_them():
    paths = [path for kind in ("html", "js") for path in (ROOT / "sniffd").rglob(f"*.{kind}")]
    assert len(paths) > 20
    assert [path.name for path in paths if JARGON.search(words(path.read_text()))] == []
