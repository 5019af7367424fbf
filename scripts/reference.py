"""Writes docs/reference.md from the code, so that it cannot go stale."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tomlkit
import typer
import yaml
from typer.main import get_command

from sniffd.cli.app import app
from sniffd.core.reasons import ADVICE, COUNT_LOST
from sniffd.settings import sections
from sniffd.settings.secrets import SECRETS
from tests.support.collectors import COLLECTORS

ALERTS = Path(__file__).parents[1] / "config" / "prometheus" / "alerts.yml"
# The values of these labels are a fixed set, which a query can name.
LISTED_LABELS = ("reason", "fault", "remedy")

PAGE = """\
<!-- `make generate` writes this page from the code. Do not edit it. -->

# Reference

[Commands](#commands) · [Settings](#settings) · [Metrics](#metrics) · [Alerts](#alerts) ·
[Warnings](#warnings)

Flags, settings and metrics call a sensor a *sniffer*, and a hub's counting *fusion*.

## Commands

Each has a `--help`, and `sniffd --verbose COMMAND` logs more. These options are the same wherever they occur:

{commands}

## Settings

[Usage](usage.md#settings) says where they go, and `sniffd settings` prints them with examples.

{settings}

## Metrics

Those that end in `_total` are counters, and the rest gauges.
[Prometheus](prometheus.md#metrics) says when one is absent.

{metrics}

## Alerts

These are in `config/prometheus/alerts.yml`.

{alerts}

## Warnings

Each is a [reason to doubt a count](counts.md#warnings).

{warnings}
"""


def reference() -> str:
    return PAGE.format(
        commands="\n\n".join(commands()),
        settings="\n\n".join(settings()),
        metrics=table(["Metric", "Meaning"], sorted(metrics())),
        alerts=table(["Alert", "After", "Says"], alerts()),
        warnings=table(["Reason", "Cause", "What to do"], warnings()),
    )


def table(headings: list[str], rows: Iterable[tuple[str, ...]]) -> str:
    head, *body = (
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in (headings, *rows)
    )
    return "\n".join([head, "|---" * len(headings) + "|", *body])


def commands() -> Iterator[str]:
    group: Any = get_command(app)
    options = {name: list(options_of(command)) for name, command in group.commands.items()}
    every = [option for own in options.values() for option in own]
    shared = [option for option in dict.fromkeys(every) if every.count(option) > 1]
    yield table(["Option", "Does"], shared)
    for name, command in group.commands.items():
        yield f"### sniffd {name}"
        yield " ".join(command.help.split())
        if own := [option for option in options[name] if option not in shared]:
            yield table(["Option", "Does"], own)
        if flags := [f"`{option[0].strip('`').split()[0]}`" for option in options[name] if option in shared]:
            yield f"It {'also ' if own else ''}takes {', '.join(flags)}."


def options_of(command: Any) -> Iterator[tuple[str, str]]:
    for parameter in command.params:
        usage, meaning = parameter.get_help_record(typer.Context(command))
        # An argument's Python type means nothing to a user.
        usage = re.sub(r" <(list\[\w+\]|path)>$", "", usage, flags=re.IGNORECASE)
        yield f"`{usage}`", meaning


def settings() -> Iterator[str]:
    for name, section in sections().items():
        yield f"### [{name}]"
        yield inspect.getdoc(section) or ""
        rows = [
            (f"`{key}`", shown(field.default), field.description or "")
            for key, field in section.model_fields.items()
            if f"{name}.{key}" not in SECRETS
        ]
        yield table(["Setting", "Default", "Meaning"], rows)


def shown(default: object) -> str:
    has_value = isinstance(default, int | float) or (isinstance(default, str | tuple) and default)
    return f"`{tomlkit.item(default).as_string()}`" if has_value else ""


def metrics() -> Iterator[tuple[str, str]]:
    seen = set()
    # A hub's collectors come last, so its `room` label shows only on the metrics that are its own.
    for metric in (metric for collector in COLLECTORS for metric in collector.collect()):
        name, labels = metric.samples[0].name, metric.samples[0].labels
        if name in seen:
            continue
        seen.add(name)
        meaning = metric.documentation
        for label in filter(labels.__contains__, LISTED_LABELS):
            values = dict.fromkeys(f"`{sample.labels[label]}`" for sample in metric.samples)
            meaning += f" The {label} is one of {', '.join(values)}."
        yield f"`{name}{{{','.join(labels)}}}`".replace("{}", ""), meaning


def alerts() -> Iterator[tuple[str, str, str]]:
    for group in yaml.safe_load(ALERTS.read_text())["groups"]:
        for rule in filter(lambda rule: "alert" in rule, group["rules"]):
            says = "{summary}. {description}".format_map(rule["annotations"])
            says = re.sub(r"\{\{ or .*?\}\}", "ROOM", says)
            says = re.sub(r"\{\{.*?(\w+) \}\}", lambda variable: variable[1].upper(), says)
            yield f"`{rule['alert']}`", rule["for"], says


def warnings() -> Iterator[tuple[str, ...]]:
    for reason, advice in ADVICE.items():
        yield (
            f"`{reason}`",
            advice.cause + (": **the count is lost**" if reason in COUNT_LOST else ""),
            advice.remedy,
        )
