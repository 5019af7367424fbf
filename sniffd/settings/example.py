"""Writes the commented example of the settings from their definitions, so that it cannot go stale."""

import inspect
import textwrap

import tomlkit

from sniffd.settings import Settings, sections
from sniffd.settings.secrets import SECRETS

_INTRODUCTION = """\
# Settings for sniffd. Each is shown with its default or, where it has none, an example.
# To change one, remove the # before it. A variable such as SNIFFD_HTTP_LISTEN beats this file,
# and a flag beats both. What is set here can no longer be changed on the page.
"""


def example_settings() -> str:
    lines = [_INTRODUCTION]
    for name, section in sections().items():
        optional = Settings.model_fields[name].default is None
        lines += [*_comment(inspect.getdoc(section)), f"{'#' if optional else ''}[{name}]", ""]
        for key, field in section.model_fields.items():
            if f"{name}.{key}" in SECRETS:
                continue
            value = field.examples[0] if field.examples else field.default
            lines += [*_comment(field.description), f"#{key} = {tomlkit.item(value).as_string()}", ""]
    return "\n".join(lines)


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 100, initial_indent="# ", subsequent_indent="# ")
