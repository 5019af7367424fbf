"""Where notifications go, and what they tell of."""

import re
from hashlib import sha256
from typing import NamedTuple, Self
from urllib.parse import SplitResult, parse_qsl, urlsplit

from pydantic import Field, SecretStr, field_validator

from sniffd.settings.section import Section

MAX_DESTINATIONS = 20
_MAX_CHARACTERS = 2000


class Service(NamedTuple):
    name: str
    pattern: str  # of its addresses
    hint: str


# Nothing else is sent to. Apprise has services and options that run commands and read files, so it is never
# given an address as it was typed.
SERVICES = {
    "email": Service(
        "E-mail", r"(starttls|ssl|insecure)://[^/]+/\?to=[^&]+&from=[^&]+", "fill in the form for e-mail"
    ),
    "teams": Service(
        "Teams",
        r"https://[^/@]+/(.+/)?workflows/[\w-]+/triggers/manual/paths/invoke/?\?(.+&)?sig=.+",
        "paste the whole link of a Teams workflow that sends webhook alerts to a channel",
    ),
    "slack": Service(
        "Slack",
        r"https://hooks\.slack(-gov)?\.com/services(/[A-Za-z0-9]+){3}/?",
        "paste the URL of an incoming webhook, which begins with https://hooks.slack.com/services/",
    ),
    "ntfy": Service(
        "ntfy", r"https?://[^/?#]+/[\w-]{1,64}/?", "write the server and topic, like https://ntfy.sh/TOPIC"
    ),
    "webhook": Service("Webhook", r"https?://.+", "write an address like https://example.org/hook"),
}


class Destination(NamedTuple):
    """It is stored as one secret, such as `ntfy+https://ntfy.sh/TOPIC`."""

    service: str
    url: SplitResult

    @classmethod
    def read(cls, text: str) -> Self:
        """Raises ValueError, which repeats nothing of the text."""
        service, _, address = text.partition("+")
        if service not in SERVICES:
            raise ValueError(f"choose among {', '.join(SERVICES)}")
        try:
            url = urlsplit(address)
            is_sound = url.hostname and url.port != 0 and len(address) <= _MAX_CHARACTERS
        except ValueError:
            is_sound = False
        is_one_word = address.isprintable() and " " not in address
        if not (is_sound and is_one_word and re.fullmatch(SERVICES[service].pattern, address, re.ASCII)):
            raise ValueError(SERVICES[service].hint)
        return cls(service, url)

    @property
    def text(self) -> str:
        return f"{self.service}+{self.url.geturl()}"

    @property
    def id(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:12]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.url.query, keep_blank_values=True))

    def __repr__(self) -> str:
        """Without its secrets."""
        recipient = f" to {self.query['to']}" if self.service == "email" else ""
        return f"{SERVICES[self.service].name}{recipient}, at {self.url.hostname}"


class NotificationSettings(Section):
    """What to tell people of. Nothing is sent until you add where to, on the page."""

    send_to: tuple[SecretStr, ...] = Field((), title="the addresses for notifications")
    capacity: bool = Field(True, description="A room passes a share of its capacity.")
    capacity_percent: int = Field(100, ge=10, le=200, description="That share.")
    in_use_while_closed: bool = Field(True, description="A room is in use outside its opening hours.")
    faults: bool = Field(True, description="A sensor or the history has a fault.")
    drift: bool = Field(True, description="A room's count no longer agrees with its head counts.")
    weekly_summary: bool = Field(False, description="Each Monday, the summary of last week.")
    monthly_summary: bool = Field(False, description="On the first of each month, that of last month.")

    @field_validator("send_to")
    @classmethod
    def _check_destinations(cls, texts: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        distinct = dict.fromkeys(Destination.read(text.get_secret_value()).text for text in texts)
        if len(distinct) > MAX_DESTINATIONS:
            raise ValueError(f"at most {MAX_DESTINATIONS} places can be sent to; use a mailing list")
        return tuple(map(SecretStr, distinct))

    @property
    def destinations(self) -> list[Destination]:
        return [Destination.read(text.get_secret_value()) for text in self.send_to]
