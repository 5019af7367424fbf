"""How the sensor is doing, in plain words."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sniffd.core.reasons import ADVICE, COUNT_LOST
from sniffd.outputs.status import Status

_NOTABLE_LOSS = 0.01
_AT_WORK = {
    "radio": "The radio is listening",
    "sniffers": "Sensors are reporting",
    "recording": "A recording is playing",
    "simulation": "The simulation is running",
}


class Finding(NamedTuple):
    level: Literal["good", "warning", "problem"]
    text: str


def assess(status: Status, now: float, mqtt_warning: str | None = None) -> list[Finding]:
    """Worst first. The page shows what stands between backticks as code."""
    findings = [
        *_of_capture(status, now),
        *_of_receivers(status),
        *_of_frames(status),
        *_of_estimates(status),
        *(Finding("warning", warning) for warning in status.calibration_warnings),
    ]
    if mqtt_warning:
        findings.append(Finding("warning", mqtt_warning))
    if status.history and (problem := status.history.problem):
        findings.append(Finding("warning", f"The history is not being saved: {problem}."))
    return sorted(findings, key=lambda finding: ("problem", "warning", "good").index(finding.level))


def _of_capture(status: Status, now: float) -> Iterator[Finding]:
    if status.problem:
        yield Finding("problem", f"No count: {status.problem}.")
    if not status.capture_up:
        return
    if status.last_frame_time is None:
        yield Finding("warning", f"{_AT_WORK[status.source]}, but no probe request has come yet.")
    else:
        ago = _duration(max(now - status.last_frame_time, 1))
        yield Finding("good", f"{_AT_WORK[status.source]}. The last probe request came {ago} ago.")


def _of_receivers(status: Status) -> Iterator[Finding]:
    for name, problem in status.reception.sniffers.items():
        yield Finding("warning" if problem else "good", f"Sensor {name}: {problem or 'listening'}.")
    if status.capture_up:  # or else the problem names them all
        for adapter, problem in status.reception.adapters.items():
            if problem:
                yield Finding("warning", f"Adapter {adapter} is not listening: {problem}.")


def _of_frames(status: Status) -> Iterator[Finding]:
    dropped = status.totals.dropped
    lost, damaged = dropped["kernel"] + dropped["window_limit"], dropped["corrupt"] + dropped["malformed"]
    # Frames dropped from the window were decoded first, so they are among the probes already.
    arrived = max(status.totals.probes + dropped["kernel"] + damaged, lost)
    if lost > _NOTABLE_LOSS * arrived:
        yield Finding(
            "warning",
            f"{lost / arrived:.0%} of the frames since the start came faster than they could be handled. "
            "If that share grows, check the machine's load.",
        )
    elif arrived:
        yield Finding("good", f"Frames received: {arrived:,}. Lost: {f'{lost:,}' if lost else 'none'}.")


def _of_estimates(status: Status) -> Iterator[Finding]:
    if failed := status.estimates.failed:
        yield Finding(
            "warning", f"{failed:,} of {status.estimates.attempted:,} estimates failed; see the log."
        )
    for reason in status.warnings:
        if reason not in COUNT_LOST:  # that one is the problem
            cause, remedy = ADVICE[reason]
            yield Finding("warning", f"{sentence(cause)} {sentence(_with_its_place(remedy, status))}")
    if status.tick:
        yield Finding("good", f"The count rests on {_duration(status.tick.listened_seconds)} of listening.")


def _with_its_place(remedy: str, status: Status) -> str:
    """Says where its setting is changed: on the page if that keeps settings, or else in the file."""

    def place(setting: re.Match[str]) -> str:
        section, line = setting.groups()
        if section == "capture" and status.source == "sniffers":
            return "under Settings on each sensor's own page"
        if status.source in ("radio", "sniffers") and status.settings.state.folder:
            return "on the room's page" if section == "filter" else "under Settings"
        return f"(write `{line}` under `[{section}]`, and restart sniffd)"

    return re.sub(r"\((\w+)\.(\w+ = [-\w]+)\)", place, remedy)


def sentence(text: str) -> str:
    return f"{text}." if text.startswith("sniffd") else f"{text[0].upper()}{text[1:]}."


def _duration(seconds: float) -> str:
    unit, size = ("hour", 3600) if seconds >= 7200 else ("minute", 60) if seconds >= 120 else ("second", 1)
    amount = round(seconds / size)
    return f"{amount} {unit}{'' if amount == 1 else 's'}"
