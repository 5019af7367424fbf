"""A page that is whole in one answer, and loads nothing from elsewhere."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files

from starlette.responses import HTMLResponse, Response

from sniffd.core.templating import render


def page(folder: str, template: str, style_file: str, scripts: Iterable[str], **values: object) -> Response:
    """The style and the script are inside the page, and the browser is told to run no others.

    `folder` is the one in web/ that has the files in its static/ and templates/.
    """

    def static(name: str) -> str:
        return (files(__package__) / folder / "static" / name).read_text(encoding="utf-8")

    style, script = static(style_file), "".join(map(static, scripts))
    digests = (b64encode(sha256(text.encode()).digest()).decode() for text in (style, script))
    policy = (
        "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "style-src 'sha256-{}'; script-src 'sha256-{}'".format(*digests)
    )
    html = render(f"web/{folder}/templates/{template}.html", style=style, script=script, **values)
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})
