"""The settings that hold a secret: all whose type is SecretStr, or a list of it.

Only the page stores one, since every user can read the settings file. That file may name a file with the
secret, if the section also has a setting such as `password_file`. No log or example shows a secret, and a
backup holds it only on request. Messages call it by its field's `title`.
"""

from pathlib import Path
from typing import get_args

from pydantic import SecretStr

from sniffd.settings import Settings, sections


def _is_secret(annotation: object) -> bool:
    return annotation is SecretStr or any(map(_is_secret, get_args(annotation)))


# Each name, such as "mqtt.password", with its title.
SECRETS = {
    f"{name}.{key}": field.title or f"{name}.{key}"
    for name, section in sections().items()
    for key, field in section.model_fields.items()
    if _is_secret(field.annotation)
}


def secret_file(settings: Settings, name: str) -> Path | None:
    section, key = name.split(".")
    return getattr(getattr(settings, section), f"{key}_file", None)


def how_to_set(name: str) -> str:
    section, key = name.split(".")
    has_file = f"{key}_file" in sections()[section].model_fields
    return f"did you mean {name}_file?" if has_file else "set it on the page"
