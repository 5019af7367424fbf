"""The words that are sent. All are plain text."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sniffd.outputs.notifications.incidents import Incident

_MOST_LISTED = 30
_TIME = "%a %-d %b %H:%M"


class Message(NamedTuple):
    subject: str
    text: str
    tone: Literal["info", "warning", "success"] = "info"
    report: tuple[str, str] | None = None  # the name of its file, and its HTML


TEST = Message("A test from sniffd", "Notifications will arrive here. There is nothing to do.")


def message_about(incidents: Sequence[Incident], destination: str) -> Message:
    """What still stands comes first."""
    first, *others = ordered = sorted(incidents, key=lambda incident: incident.state == "ended")
    subject = f"All clear: {first.all_clear}" if first.ended else first.headline
    paragraphs = [_paragraph(incident, destination) for incident in ordered[:_MOST_LISTED]]
    if unlisted := ordered[_MOST_LISTED:]:
        paragraphs.append(f"And {len(unlisted)} more. sniffd's page shows how every room is now.")
    return Message(
        subject + f" (and {len(others)} more)" * bool(others),
        "\n\n".join(paragraphs),
        "success" if first.ended else "warning",
    )


def _paragraph(incident: Incident, destination: str) -> str:
    if not incident.ended:
        return f"{incident.headline}, since {incident.began:{_TIME}}.\n{incident.advice}"
    all_clear = f"All clear: {incident.all_clear}, since {incident.ended:{_TIME}}."
    if incident.heard.get(destination) == "began":
        return all_clear
    return f"{all_clear}\nThis could not be sent in time: {incident.headline}, from {incident.began:{_TIME}}."
