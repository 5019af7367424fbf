"""Writes a calibration into a copy of the site's settings."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from sniffd.core.errors import UserError
from sniffd.core.user_files import replace_file
from sniffd.settings.counting import Calibration
from sniffd.settings.loading import read_settings_text


def check_output(output: Path, config: Path | None) -> None:
    """Refuses, before the long work, a place that cannot be written or where something would be lost."""
    folder = (target := Path(os.path.realpath(output))).parent
    if target.is_symlink():
        raise UserError(f"--output {output} is a loop of symbolic links; remove it, or choose another name")
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"--output {output}: cannot write in {folder}; check the folder and its permissions")
    if not output.exists():
        return
    held = _setting_names(output)
    if held is None:
        raise UserError(f"--output {output} exists and is no settings file; choose another name")
    if lost := held - ((config and _setting_names(config)) or set()):
        raise UserError(
            f"--output {output} has settings that would be lost, such as {min(lost)}; "
            f"keep them with --config {output}, or choose another name"
        )


def write_calibrated(output: Path, config: Path | None, calibration: Calibration) -> None:
    """The settings and comments of `config`, with the calibration. `output` may be `config` itself."""
    document = tomlkit.parse(read_settings_text(config) if config else "")
    section = document.setdefault("calibration", {})
    for key, value in calibration.model_dump(mode="json").items():
        if value is None:
            section.pop(key, None)
        else:
            section[key] = value
    try:
        replace_file(output.resolve(), document.as_string(), like=output if output.exists() else config)
    except OSError as error:
        raise UserError(f"cannot write {output}: {error.strerror}; nothing was changed") from None


def _setting_names(path: Path) -> set[str] | None:
    """Of the settings that calibrating does not replace. None if the file holds no settings."""
    try:
        values = tomllib.loads(read_settings_text(path)) if path.is_file() else None
    except (UserError, tomllib.TOMLDecodeError):
        return None
    return None if values is None else _names(values)


def _names(values: Mapping[str, Any]) -> set[str]:
    return {
        name
        for section, keys in values.items()
        if section != "calibration"
        for name in ([f"{section}.{key}" for key in keys] if isinstance(keys, dict) else [section])
    }
