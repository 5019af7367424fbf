"""Hands a message to Apprise. Import this module only to send, since Apprise takes memory."""

import logging
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote, urlencode

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyLogEntry
from apprise.attachment.memory import AttachMemory
from apprise.conversion import text_to_markdown
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.email import NotifyEmail
from apprise.plugins.ntfy import NotifyNtfy
from apprise.plugins.slack import NotifySlack
from apprise.plugins.workflows import NotifyWorkflows

from sniffd.core.errors import UserError
from sniffd.outputs.notifications.messages import Message
from sniffd.settings.notifications import SERVICES, Destination

TIMEOUT_SECONDS = 10  # to connect, and for each answer
_MAX_ANSWER_CHARACTERS = 300
# Within an error's text: the system's reason, or a mail server's code and words.
_CAUSE = re.compile(r"""\[(?:Errno|SSL)[^\]]*\] ([^'"(]+)|(timed out)|\((\d{3}), b['"](.*?)['"][,)]""")
_TEAMS_QUERY = ("api-version", "sp", "sv", "sig")
# Teams and Slack take no file, and ntfy would give it to whoever knows the topic.
_TAKE_A_REPORT = ("email", "webhook")
# Without pictures, which a reader's app would fetch from Apprise's site, and without threads of its own.
_ASSET = AppriseAsset(
    app_id="sniffd",
    app_desc="sniffd",
    image_url_mask="",
    image_url_logo="",
    async_mode=False,
    service_timeout=0,
)

# Their lines can hold an address, so none reaches the log. Apprise gives a server's answer only at DEBUG.
logging.getLogger("urllib3").propagate = logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)


def send(destination: Destination, message: Message) -> None:
    """Raises UserError with the server's answer, less the destination's secrets."""
    subject, text, report = message.subject, message.text, None
    if message.report and destination.service in _TAKE_A_REPORT:
        name, html = message.report
        report = AttachMemory(html, name, "text/html")
    elif message.report:
        text += "\nThe whole report is on sniffd's page."
    # Teams reads the title as Markdown too, and Apprise escapes only the text.
    if destination.service == "teams":
        subject = text_to_markdown(subject)
    with Apprise(service_for(destination), asset=_ASSET).notify(
        text, subject, message.tone, NotifyFormat.TEXT, attach=report, log_level=logging.DEBUG
    ) as result:
        if not result:
            raise UserError(_answer(result.logs(), destination))


def service_for(destination: Destination) -> NotifyBase:
    """Connects to nothing. Raises UserError."""
    kind, arguments = _arguments(destination)
    # After a redirect a POST becomes a GET, which would seem to succeed.
    common = {"asset": _ASSET, "cto": TIMEOUT_SECONDS, "rto": TIMEOUT_SECONDS, "redirect": False}
    try:
        return kind(**arguments | common)
    except (TypeError, ValueError):  # no arguments, or Apprise's refusal, which repeats them
        raise UserError(SERVICES[destination.service].hint) from None


def _arguments(destination: Destination) -> tuple[type[NotifyBase], Any]:
    url, query = destination.url, destination.query
    is_secure = url.scheme not in ("http", "insecure")
    server = {"host": url.hostname, "port": url.port, "user": url.username, "password": url.password}
    match destination.service:
        case "email":
            mail = {"smtp_host": url.hostname, "from_addr": query["from"], "targets": [query["to"]]}
            return NotifyEmail, server | mail | {"secure_mode": url.scheme, "format": "text"}
        case "teams":
            signed = urlencode({key: query[key] for key in _TEAMS_QUERY if key in query})
            return NotifyWorkflows, NotifyWorkflows.parse_native_url(url._replace(query=signed).geturl())
        case "slack":
            return NotifySlack, NotifySlack.parse_native_url(url.geturl())
        case "ntfy":
            own = url._replace(scheme="ntfys" if is_secure else "ntfy", query="mode=private")
            return NotifyNtfy, NotifyNtfy.parse_url(own.geturl())
        case _:
            where = {"host": url.netloc.rpartition("@")[2], "port": None, "fullpath": url.path or "/"}
            return NotifyJSON, server | where | {"secure": is_secure, "params": query}


def _answer(entries: Iterable[NotifyLogEntry], destination: Destination) -> str:
    """From Apprise's log of the attempt, which is the only place that has it."""
    lines = []
    for entry in entries:
        label, _, detail = entry.message.partition(":")
        if label == "Socket Exception":
            cause = _CAUSE.search(detail)
            lines = [" ".join(filter(None, cause.groups())) if cause else detail]
        elif label == "Response Details":
            lines.append(detail.strip()[2:-1])  # without its b''
        elif entry.level in ("WARNING", "ERROR") and not lines:
            lines.append(entry.message)
    answer = " ".join(" ".join(lines).split()) or "no reason was given"
    for secret in _secrets(destination):
        # A short one would also be found within ordinary words.
        answer = re.sub(re.escape(secret) if len(secret) > 5 else rf"\b{re.escape(secret)}\b", "…", answer)
    return answer[:_MAX_ANSWER_CHARACTERS]


def _secrets(destination: Destination) -> list[str]:
    """In each spelling that a server might repeat, the longest first."""
    url = destination.url
    parts = [url.password or ""]
    if destination.service != "email":
        words = [*url.path.split("/"), *destination.query.values()]
        parts += [url.username or "", *(word for word in words if len(word) > 3)]
    spellings = {each for part in parts for each in (part, unquote(part), quote(part, safe=""))}
    return sorted(spellings - {""}, key=len, reverse=True)
