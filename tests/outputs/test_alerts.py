"""The whole way of an alert: from sensors, through Prometheus and Alertmanager, to e-mail and a webhook.

The shipped files and the installer's jobs are used as the docs say. Only addresses and waits are changed.
"""

import re
import shlex
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sniffd.outputs.scrape_job import prometheus_advice
from sniffd.settings.http import HttpSettings
from tests.support.alertmanager import running_alertmanager
from tests.support.inboxes import MailServer, Webhook
from tests.support.program import FIXTURES, ROOT, Daemon, eventually, free_port, needs
from tests.support.prometheus import running_prometheus, with_demo_job

pytestmark = needs("prometheus", "prometheus-alertmanager", "amtool", "openssl")

SMALL, HALL = "Café <b> & {{ co }}", "Great Hall"


def shipped(name, changes):
    text = (ROOT / "config/prometheus" / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    return re.sub(r"\b(for|\w+_interval|group_wait): \d+[sm]\b", r"\1: 1s", text)


def start_sensor(folder, key, room):
    """Gives the daemon and its printed job, whose token is copied as the job says."""
    token, settings = folder / key, folder / f"{key}.toml"
    token.write_text(f"the-token-of-{key}\n")
    settings.write_text(f'[http]\ntoken_file = "{token}"\n[room]\n{room}\n')
    replay = ["replay", FIXTURES / "crowd.pcap.gz", "--speed", 30, "--loop", "--config", settings]
    daemon = Daemon(replay, folder / f"{key}.log")
    job = prometheus_advice(HttpSettings(listen=f"127.0.0.1:{daemon.port}", token_file=token)).split("\n\n")[
        1
    ]
    (folder / re.search(r"credentials_file: (\S+)", job)[1]).write_text(token.read_text())
    return daemon, job + "\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alerts")
    with ExitStack() as stack:
        small, small_job = start_sensor(folder, "small", f'name = "{SMALL}"\ncapacity = 1')
        stack.callback(small.stop)
        hall, hall_job = start_sensor(folder, "hall", f'name = "{HALL}"')
        stack.callback(hall.stop)

        mail = stack.enter_context(MailServer(folder, "the password"))
        hook = stack.enter_context(Webhook())
        changes = {
            "mail.example.org:587": f"127.0.0.1:{mail.port}",
            "#webhook_configs": "webhook_configs",
            "#  - url: https://hooks.example.org/sniffd": f"  - url: {hook.url}/",
        }
        (folder / "alertmanager.yml").write_text(shipped("alertmanager.yml", changes))
        alertmanager = stack.enter_context(running_alertmanager(folder))

        absent = f"127.0.0.1:{free_port()}"
        start = shipped("prometheus.yml", {"127.0.0.1:9093": alertmanager, "127.0.0.1:9802": absent})
        renamed_job = re.sub(r"job_name: \S+", "job_name: upstairs", hall_job)
        (folder / "prometheus.yml").write_text(with_demo_job(start) + small_job + renamed_job)
        (folder / "alerts.yml").write_text(shipped("alerts.yml", {}))
        prometheus = stack.enter_context(running_prometheus(folder, "--rules.alert.resend-delay=1s"))
        eventually(lambda: len(prometheus.query('sniffd:room:info{name!=""}')) == 2)
        yield SimpleNamespace(
            hall=hall, absent=absent, alertmanager=alertmanager, mails=mail.messages, hook=hook
        )


def mail_with(site, words):
    """The subject and the text of the first e-mail with these words."""

    def found():
        texts = [(mail["Subject"], mail.get_body(["plain"]).get_content()) for mail in site.mails]
        return next((each for each in texts if words in each[1]), None)

    return eventually(found)


def test_a_room_over_its_capacity_is_mailed_and_posted(site):
    subject, text = mail_with(site, "over capacity")
    assert subject == f"{SMALL} is over capacity"
    assert re.fullmatch(rf"{re.escape(subject)}\.\s+The estimate is \d+ .* another room\.\s*", text)
    assert {mail["To"] for mail in site.mails} == {"staff@example.org"}
    eventually(
        lambda: any(
            alert["annotations"].get("summary") == subject
            for body in site.hook.posted
            for alert in body["alerts"]
        )
    )


def test_a_sensor_that_dies_is_named_and_shares_a_message_with_one_that_never_answered(site):
    site.hall.stop()
    subject, text = mail_with(site, f"{HALL} does not answer.")
    assert re.search(r"does not answer \(\d alerts\)$", subject)
    assert f"Check the power and network of 127.0.0.1:{site.hall.port}" in text
    assert f"{site.absent} does not answer." in text


def test_the_trial_of_the_docs_arrives_and_so_does_its_end(site):
    [trial] = re.findall(r"(?m)^amtool .*", (ROOT / "docs/prometheus.md").read_text())
    command = shlex.split(trial.replace("127.0.0.1:9093", site.alertmanager))
    subprocess.run(command, check=True)
    assert mail_with(site, "A trial")[0] == "A trial of the alerts"
    subprocess.run([*command, "--start=2020-01-01T00:00:00Z", "--end=2020-01-02T00:00:00Z"], check=True)
    assert mail_with(site, "Resolved: A trial")[0] == "Resolved: A trial of the alerts"
