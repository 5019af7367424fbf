"""Reads the settings file, the SNIFFD_* variables and the flags."""

import logging
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sniffd.core.errors import UserError
from sniffd.core.user_files import expand_home, read_text
from sniffd.settings import Settings, sections
from sniffd.settings.page import PageSettings
from sniffd.settings.resolver import Configuration, resolve, without_conflicts
from sniffd.settings.secrets import SECRETS, how_to_set
from sniffd.settings.state import INSTALLED_FOLDERS
from sniffd.settings.validation import suggestion

log = logging.getLogger(__name__)

CONFIG_VARIABLE = "SNIFFD_CONFIG"
MAX_FILE_BYTES = 1 << 20


def read_configuration(
    path: Path | None, flags: Mapping[str, object] | None = None, is_hub: bool = False
) -> Configuration:
    """`flags` maps names such as "http.listen" to a value, or to None for a flag that was not given."""
    values = _read_file(path) if path else {}
    if path and (folder := INSTALLED_FOLDERS.get(Path(os.path.normpath(expand_home(path).absolute())))):
        values["state"] = values.get("state") or {"folder": folder}
    from_flags = [(name, value, f"--{name.split('.')[1]}") for name, value in (flags or {}).items()]
    configuration = _overridden(values, str(path or "settings"), [*_environment(), *from_flags])
    if not is_hub:
        return configuration
    files = configuration.settings.fusion.room_files()
    rooms = {name: read_configuration(file) if file else Configuration() for name, file in files.items()}
    return replace(configuration, is_hub=True, rooms=rooms)


def load_settings(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """With what was set on the page, so that a command counts as the daemon does."""
    configuration = read_configuration(path, flags)
    try:
        page = PageSettings.read(configuration.settings.state.folder)
    except UserError as error:
        if not isinstance(error.__cause__, PermissionError):
            raise
        log.warning("what was set on the page is left out, since only root can read it; use sudo")
        return configuration.settings
    return resolve(configuration, without_conflicts(configuration, page)).settings


def settings_from(values: Mapping[str, object]) -> Settings:
    """For Python's callers. A key is a name such as "room.name", or a section with a mapping of its own."""
    given: list[tuple[str, object, str]] = []
    for name, value in values.items():
        inner = (
            {f"{name}.{key}": each for key, each in value.items()}
            if isinstance(value, Mapping)
            else {name: value}
        )
        given += [(str(setting), each, "settings") for setting, each in inner.items()]
    for name, _, _ in given:
        if name.count(".") != 1:
            raise UserError(f"settings: unknown setting {name}; {suggestion(name)}")
    return _overridden({}, "settings", [*_environment(), *given]).settings


def _overridden(
    values: dict[str, Any], file: str, overrides: Sequence[tuple[str, object, str]]
) -> Configuration:
    """Each override is (setting, value, origin). It beats the file's `values`, and the earlier ones."""
    origins = {
        f"{name}.{key}": file for name, keys in values.items() if isinstance(keys, dict) for key in keys
    }
    for name, value, origin in overrides:
        section, key = name.split(".")
        if value is not None and isinstance(values.setdefault(section, {}), dict):
            values[section][key], origins[name] = value, origin
    for name in sorted(SECRETS.keys() & origins.keys()):
        raise UserError(f"{origins[name]}: {name} would be open to every user there; {how_to_set(name)}")
    return Configuration(values, origins, file)


def read_settings_text(path: Path) -> str:
    try:
        return read_text(path, MAX_FILE_BYTES)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save the settings as UTF-8") from None


def _read_file(path: Path) -> dict[str, Any]:
    text = read_settings_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # the second for brackets nested without end
        raise UserError(f"{path} is not valid TOML: {error}; {_syntax_fix(text, str(error))}") from None


def _syntax_fix(text: str, message: str) -> str:
    """Names what pasting from a document brings along. The line is not quoted: it may hold an address."""
    if twice := re.search(r"Cannot declare \('(\w+)',\) twice", message):
        return (
            f"keep one line [{twice[1]}], and write its settings below it without `{twice[1]}.` before them"
        )
    if "Cannot overwrite a value" in message:
        return "that setting is there twice, so delete one of the lines"
    if place := re.search(r"line (\d+), column (\d+)", message):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if found == "`" or not found.isascii():
            return f"delete or retype the {unicodedata.name(found, 'character').lower()} there"
    return 'write key = value, with text in "quotes"; `sniffd settings` prints an example'


def _environment() -> list[tuple[str, object, str]]:
    """(setting, value, variable) for each SNIFFD_SECTION_KEY."""
    pattern = re.compile(rf"sniffd_({'|'.join(sections())})_(\w+)")
    found: list[tuple[str, object, str]] = []
    for variable, value in sorted(os.environ.items()):
        if match := pattern.fullmatch(variable.lower()):
            found.append((f"{match[1]}.{match[2]}", value, variable))
        elif variable.startswith("SNIFFD_") and variable != CONFIG_VARIABLE:
            # Not an error: Kubernetes makes up such variables for a service named sniffd.
            log.warning("%s is ignored; variables are named as in SNIFFD_HTTP_LISTEN", variable)
    return found
