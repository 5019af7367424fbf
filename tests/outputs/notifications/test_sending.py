"""Teams, Slack and ntfy are stood in for by a webhook on loopback. Nothing is sent to their hosts."""

import pytest
import requests

from sniffd.core.errors import SettingsError, UserError
from sniffd.outputs.notifications import sending
from sniffd.outputs.notifications.messages import TEST, Message
from sniffd.outputs.notifications.sending import send, service_for
from sniffd.settings.notifications import Destination
from sniffd.settings.resolver import settings_of
from tests.support.inboxes import MailServer

NAME = "Café <!channel> <at>all</at> [a](b) *c* & {d} =?utf-8?q?e?= \\n"
MESSAGE = Message(f"{NAME} is full", f"{NAME} is full.\nHave a look.", report=("week.html", "<p>é</p>"))
SLACK = "slack+https://hooks.slack.com/services/T0000/B0000/madeUp"
QUERY = "triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=made-up"
TEAMS = f"teams+https://prod-1.westeurope.logic.azure.com:443/workflows/abc123/{QUERY}"
NEWER_TEAMS = (
    "teams+https://default1.2.environment.api.powerplatform.com:443"
    f"/powerautomate/automations/direct/workflows/abc123/{QUERY}"
)


@pytest.fixture
def redirected(hook, monkeypatch):
    """Gives the addresses that Apprise meant to post to. The hook gets the requests."""
    meant, request = [], requests.Session.request

    def to_the_hook(session, method, url, **options):
        meant.append((url, options.get("params")))
        return request(session, method, hook.url, **options)

    monkeypatch.setattr(requests.Session, "request", to_the_hook)
    return meant


def refusal(address):
    with pytest.raises(UserError) as error:
        send(Destination.read(address), TEST)
    return str(error.value)


def test_a_mail_keeps_a_name_as_text_and_has_the_report(tmp_path, monkeypatch):
    with MailServer(tmp_path, "p@ss/%41") as mail:
        address = (
            f"email+starttls://me%40a.org:p%40ss%2F%2541@127.0.0.1:{mail.port}/?to=b%40a.org&from=c%40a.org"
        )
        assert "certificate" in refusal(address)
        monkeypatch.setenv("SSL_CERT_FILE", str(mail.certificate))
        assert refusal(address.replace("2541", "2542")) == "535 5.7.8 Authentication credentials invalid"
        send(Destination.read(address), MESSAGE)
    assert refusal(address) == "Connection refused"
    [message] = mail.messages
    assert (message["Subject"], message["To"], message["From"]) == (MESSAGE.subject, "b@a.org", "c@a.org")
    assert message.get_body().get_content_type() == "text/plain"
    assert message.get_body().get_content().splitlines() == MESSAGE.text.splitlines()
    [report] = message.iter_attachments()
    assert (report.get_filename(), report.get_payload(decode=True).decode()) == MESSAGE.report


def test_a_webhook_is_asked_as_it_was_typed_and_its_query_is_no_option_of_apprise(hook):
    send(Destination.read(f"webhook+{hook.url}/a%20b/c?key=1%2B2&method=GET&format=html"), MESSAGE)
    assert hook.paths == ["/a%20b/c?key=1%2B2&method=GET&format=html"]
    assert (hook.posted[0]["title"], hook.posted[0]["message"]) == MESSAGE[:2]


def test_ntfy_gets_plain_text_and_no_report(hook):
    send(Destination.read(f"ntfy+{hook.url}/my-topic"), MESSAGE)
    text = f"{MESSAGE.text}\nThe whole report is on sniffd's page."
    assert hook.posted == [{"topic": "my-topic", "title": MESSAGE.subject, "message": text}]


def test_a_name_calls_nobody_in_slack(hook, redirected):
    send(Destination.read(SLACK), MESSAGE)
    assert redirected[0][0] == SLACK.removeprefix("slack+")
    [card] = hook.posted[0]["attachments"]
    assert all("&lt;!channel&gt;" in card[part] for part in ("title", "text"))
    assert hook.posted[0]["mrkdwn"] is False


@pytest.mark.parametrize("address", [TEAMS, NEWER_TEAMS])
def test_a_name_is_no_link_or_mention_in_teams_and_no_template_is_read(hook, redirected, tmp_path, address):
    (tmp_path / "card").write_text('{"type": "message", "attachments": [{"contentType": "from a file"}]}')
    send(Destination.read(f"{address}&template={tmp_path}/card"), MESSAGE)
    [(url, query)] = redirected
    assert (url, query["sig"]) == (address.removeprefix("teams+").partition("?")[0], "made-up")
    card = hook.posted[0]["attachments"][0]["content"]
    assert [r"\[a\]\(b\) \*c\*" in block["text"] for block in card["body"]] == [True, True]
    assert "entities" not in card["msteams"]


def test_an_answer_and_the_log_hold_no_secret(hook, log, monkeypatch):
    address = f"webhook+http://me:hunter2@127.0.0.1:{hook.port}/hooks/s3cret%21?key=t0ken"
    hook.status = 404
    assert refusal(address).endswith("error=404. no hook at /…/…?key=…")
    hook.status = 302
    assert "error=302" in refusal(address)
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.1)
    hook.answering.clear()
    assert refusal(address) == "timed out"
    hook.stop()
    assert refusal(address) == "Connection refused"
    assert log.getvalue() == ""
    assert f"{Destination.read(address)}" == "Webhook, at 127.0.0.1"


@pytest.mark.parametrize(
    "address",
    [
        "dbus://s3cret",
        "syslog+syslog://s3cret",
        "webhook+file:///s3cret",
        "webhook+json://127.0.0.1/s3cret",
        "webhook+http://127.0.0.1:s3cret/",
        "webhook+http://127.0.0.1/s3cret\nHost: a",
        "webhook+http://127.0.0.1/" + "s3cret" * 400,
        "ntfy+http://127.0.0.1/s3cret?attach=file:///a",
        "email+ssl://127.0.0.1/?to=a&from=s3cret&pgpkey=/a",
        f"{SLACK}?template=/s3cret",
    ],
    ids=lambda address: address[:50],
)
def test_no_other_service_or_option_can_be_stored(address):
    with pytest.raises(SettingsError) as error:
        settings_of({"notifications.send_to": [address]})
    assert "s3cret" not in f"{error.value} {error.value.by_setting}"


def test_a_link_that_is_not_from_teams_is_refused_in_plain_words():
    with pytest.raises(UserError, match="paste the whole link"):
        service_for(Destination.read(f"teams+https://127.0.0.1/workflows/abc123/{QUERY}"))
