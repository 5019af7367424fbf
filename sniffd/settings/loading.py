"""Reads the settings: flags beat SNIFFD_* variables, which beat the file, which beats the page."""

import difflib
import logging
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.user_files import expand_home, read_text
from sniffd.settings import Settings
from sniffd.settings.example import sections
from sniffd.settings.page import SECRETS, PageSettings, Values
from sniffd.settings.state import INSTALLED_FOLDERS

log = logging.getLogger(__name__)

CONFIG_VARIABLE = "SNIFFD_CONFIG"
MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Given:
    """What the file, the variables and the flags say, not yet checked."""

    values: Mapping[str, Any] = field(default_factory=dict)  # by section
    source: str = "settings"
    origins: Mapping[str, str] = field(default_factory=dict)  # the variable or flag, by setting

    @property
    def fixed(self) -> dict[str, str]:
        """Where each given setting comes from. One such as mqtt.ca_file also stands for mqtt.ca."""
        names = (f"{section}.{key}" for section, keys in self.values.items() for key in keys)
        fixed = {name.removesuffix("_file"): self.origins.get(name, self.source) for name in names}
        if "calibration.devices" in fixed and "calibration.signal_limit_dbm" not in fixed:
            # It maps the devices at the filter's limit, so another would shift its count of people.
            fixed.setdefault("filter.min_rssi_dbm", f"[calibration] in {fixed['calibration.devices']}")
        return fixed

    def settings(self, on_page: Values | None = None) -> Settings:
        """The page's values fill in what is not given. Raises SettingsError."""
        values, origins = dict(self.values), dict(self.origins)
        for name, value in (on_page or {}).items():
            section, key = name.split(".")
            # The parts of two calibrations make no third.
            if name not in self.fixed and not (section == "calibration" and section in self.values):
                values[section], origins[name] = {**values.get(section, {}), key: value}, "the page"
        try:
            return Settings.model_validate(values)
        except ValidationError as error:
            first, *others = error.errors()
            origin = origins.get(_name(first), self.source)
            more = f" (and {len(others)} more)" if others else ""
            by_setting = {_name(each): plain_message(each) for each in reversed(error.errors())}
            raise SettingsError(f"{origin}: {_explain(first)}{more}", by_setting) from None

    def usable(self, on_page: Values) -> Values:
        return without_conflicts(on_page, self.settings)


def without_conflicts(on_page: Values, check: Callable[[Values], object]) -> Values:
    """Without what a later change of a file contradicts, since the file wins. `check` refuses that."""
    try:
        check(on_page)
    except SettingsError as error:
        faulty = {name.partition(".")[0] for name in error.by_setting}
        suspects = [name for name in on_page if name.partition(".")[0] in faulty]
        named = [name for name in suspects if name in error.by_setting]
        for left_out in (named, *([name] for name in suspects), suspects):
            with suppress(SettingsError):
                check(rest := {name: on_page[name] for name in on_page if name not in left_out})
                log.warning("the page's %s is not used: %s", " and ".join(left_out), error)
                return rest
    return on_page


def read_given(path: Path | None, flags: Mapping[str, object] | None = None, variables: bool = True) -> Given:
    """`flags` maps names such as "http.listen" to a value, or to None for a flag that was not given."""
    values = _read_file(path) if path else {}
    if path and (folder := INSTALLED_FOLDERS.get(Path(os.path.normpath(expand_home(path).absolute())))):
        values["state"] = values.get("state") or {"folder": folder}
    given = [(name, value, f"--{name.split('.')[1]}") for name, value in (flags or {}).items()]
    return _gathered(values, str(path or "settings"), [*(_environment() if variables else ()), *given])


def load_settings(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """With what was set on the page, so that a command counts as the daemon does."""
    given = read_given(path, flags)
    settings = given.settings()
    try:
        page = PageSettings.read(settings.state.folder)
    except UserError as error:
        if not isinstance(error.__cause__, PermissionError):
            raise
        log.warning("what was set on the page is left out, since only root can read it; use sudo")
        return settings
    return given.settings(given.usable(page.settings))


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
            raise UserError(f"settings: unknown setting {name}; {_suggestion(name)}")
    return _gathered({}, "settings", [*_environment(), *given]).settings()


def _gathered(values: dict[str, Any], source: str, given: Sequence[tuple[str, object, str]]) -> Given:
    """`given` is (setting, value, where it came from). A later one beats an earlier one, and the file."""
    origins: dict[str, str] = {}
    for name, value, origin in given:
        section, key = name.split(".")
        if value is not None and isinstance(values.setdefault(section, {}), dict):
            values[section][key] = value
            origins[name] = origin
    for name in SECRETS:
        section, key = name.split(".")
        if isinstance(keys := values.get(section), dict) and key in keys:
            cause = f"{name} would be open to every user there"
            raise UserError(f"{origins.get(name, source)}: {cause}; did you mean {name}_file?")
    return Given(values, source, origins)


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
        return f"unknown setting {name}; {_suggestion(name)}"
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


def _suggestion(name: str) -> str:
    known = [f"{section}.{key}" for section, model in sections().items() for key in model.model_fields]
    known = [setting for setting in known if setting not in SECRETS]
    misplaced = [setting for setting in known if setting.endswith("." + name.rpartition(".")[2].lower())]
    close = misplaced or difflib.get_close_matches(name.lower(), [*known, *sections()], n=1)
    return f"did you mean {' or '.join(close)}?" if close else "`sniffd settings` lists them all"
