"""The settings that a restore brings and no form has. The Backup page lists them, and can remove them."""

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from sniffd.core.errors import UserError
from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.settings.page import ONLY_RESTORED, PageSettings
from sniffd.settings.room import HistorySettings
from sniffd.web.access import read_change

_TITLES = {
    "calibration": "A fixed calibration, in place of one from this page's head counts",
    "model": "A model of the site's own",
    "window.length_seconds": "The seconds that each count covers",
    "window.interval_seconds": "The seconds between counts",
    "window.steady": "Smoothing",
    "capture.channels": "Channels",
    "filter.ignore": "Addresses that are left out",
    "filter.learn_equipment": "Learning fixed equipment",
    "history.keep_days": "The days of counts that are kept",
}


class _Setting(BaseModel):
    name: str
    room: str = ""


def restored_settings(page: PageSettings) -> list[dict[str, str]]:
    found = []
    for room, values in {"": page.settings, **page.rooms}.items():
        sections = {name.partition(".")[0] for name in values}
        for name, title in _TITLES.items():
            if name in values or name in sections:
                value = values.get(name)
                texts = {"title": title, "value": _shown(name, value), "loss": _loss(name, value)}
                found.append({"room": room, "name": name, **texts})
    return found


def drop_setting(site: Site, request: Request) -> Response:
    setting = read_change(request, Right.CHANGE_SETTINGS, _Setting, '{"name": SETTING, "room": ROOM}')
    if setting.room and setting.room not in site.page.rooms:
        raise UserError("there is no such room; load the page again")
    names = [name for name in ONLY_RESTORED if setting.name in (name, name.partition(".")[0])]
    site.replace_page(site.page.changed(dict.fromkeys(names), setting.room))
    return JSONResponse({})


def _shown(name: str, value: object) -> str:
    """Addresses are on no page."""
    if isinstance(value, list):
        return str(len(value)) if name == "filter.ignore" else ", ".join(map(str, value))
    return {"True": "on", "False": "off", "None": ""}.get(str(value), str(value))


def _loss(name: str, value: object) -> str:
    """What removing it would delete."""
    default_days = HistorySettings().keep_days
    if name == "history.keep_days" and isinstance(value, int) and value > default_days:
        return f"Without it, all counts but those of the last {default_days} days are deleted for good."
    return ""
