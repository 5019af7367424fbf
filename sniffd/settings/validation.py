"""Checks values against the settings' definitions, and says in plain words what is wrong."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sniffd.core.errors import SettingsError
from sniffd.settings import Settings, sections
from sniffd.settings.secrets import SECRETS


def validated(by_section: Mapping[str, Any], origins: Mapping[str, str], file: str) -> Settings:
    """Raises SettingsError, which blames the faulty value's origin or, if it has none, `file`."""
    try:
        return Settings.model_validate(by_section)
    except ValidationError as error:
        first, *others = error.errors()
        more = f" (and {len(others)} more)" if others else ""
        by_setting = {_name(each): plain_message(each) for each in reversed(error.errors())}
        raise SettingsError(
            f"{origins.get(_name(first), file)}: {_explain(first)}{more}", by_setting
        ) from None


def _name(error: ErrorDetails) -> str:
    return ".".join(part for part in error["loc"][:2] if isinstance(part, str))


def _explain(error: ErrorDetails) -> str:
    name = _name(error)
    # TOML takes a line such as `filter.min_rssi_dbm = -70` for a table inside the section that it stands in.
    section, keys = error["loc"][-1] if error["loc"] else "", error["input"]
    if len(error["loc"]) == 2 and section in sections() and isinstance(keys, dict) and keys:
        key = next(iter(keys))
        return f"{section}.{key} stands under [{error['loc'][0]}]; write just {key} = ... under [{section}]"
    if error["type"] == "extra_forbidden":
        return f"unknown setting {name}; {suggestion(name)}"
    if error["type"] == "model_type":
        return f"{name} is a section; write [{name}] on a line of its own, with its settings below"
    if error["type"] == "missing":
        return f"{name} is missing; `sniffd settings` shows what its section needs"
    entry = "".join(f", entry {part + 1}" for part in error["loc"] if isinstance(part, int))
    return f"{name}{entry}: {plain_message(error)}" if name else plain_message(error)


def plain_message(error: ErrorDetails) -> str:
    if error["type"] in ("int_parsing", "int_from_float"):
        return "it should be a whole number"
    return re.sub(r"^Value error, |^(\w+) (?=should)", lambda start: "it " if start[1] else "", error["msg"])


def suggestion(name: str) -> str:
    known = [f"{section}.{key}" for section, model in sections().items() for key in model.model_fields]
    known = [setting for setting in known if setting not in SECRETS]
    misplaced = [setting for setting in known if setting.endswith("." + name.rpartition(".")[2].lower())]
    close = misplaced or difflib.get_close_matches(name.lower(), [*known, *sections()], n=1)
    return f"did you mean {' or '.join(close)}?" if close else "`sniffd settings` lists them all"
