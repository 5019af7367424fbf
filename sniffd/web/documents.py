"""Puts the HTML together, with its style and script inside it."""

from base64 import b64encode
from collections.abc import Iterable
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


def status_document(name: str) -> Document:
    return _document(
        name or "Room occupancy", _asset("status.html"), _asset("chart.js") + _asset("status.js")
    )


def index_document(names: Iterable[str]) -> Document:
    links = "".join(f'<li><a href="rooms/{quote(name, safe="")}/">{escape(name)}</a></li>' for name in names)
    return _document("Rooms", f'<ul class="rooms">{links}</ul>', "")


def _document(title: str, content: str, script: str) -> Document:
    style = _asset("style.css")
    html = Template(_asset("frame.html")).substitute(
        title=escape(title), content=content, style=style, script=script, version=__version__
    )
    policy = (
        f"default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; "
        f"style-src {_digest(style)}; script-src {_digest(script)}"
    )
    return Document(html, policy)


def _asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
