"""Puts the HTML together, with its style and script inside it."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple
from urllib.parse import quote

from sniffd import __version__


class Document(NamedTuple):
    html: str
    content_security_policy: str


def status_document(title: str, in_overview: bool) -> Document:
    back = '<nav><a href="../../">All rooms</a></nav>' if in_overview else ""
    return _document(
        title, back, _asset("status.html"), ("chart.js", "history.js", "head-counts.js", "status.js")
    )


def overview_document(titles: Mapping[str, str]) -> Document:
    """Links to rooms/NAME/ for each name."""
    cards = "".join(
        f'<li class="card" data-room="{escape(name)}">'
        f'<h2><a href="rooms/{quote(name, safe="")}/">{escape(title)}</a></h2><div></div></li>'
        for name, title in titles.items()
    )
    return _document("Rooms", "", f'<main><ul class="rooms">{cards}</ul></main>', ("overview.js",))


def _document(title: str, navigation: str, content: str, scripts: Iterable[str]) -> Document:
    style, script = _asset("style.css"), "".join(map(_asset, ("common.js", *scripts)))
    html = Template(_asset("frame.html")).substitute(
        title=escape(title),
        navigation=navigation,
        content=content,
        style=style,
        script=script,
        version=__version__,
    )
    policy = (
        f"default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        f"style-src {_digest(style)}; script-src {_digest(script)}"
    )
    return Document(html, policy)


def _asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
