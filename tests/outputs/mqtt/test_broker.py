"""The connection to a real Mosquitto: accounts, TLS, outages and limits."""

import re
import shlex
import signal
import ssl
import subprocess
import sys
from contextlib import contextmanager

import pytest

from sniffd.core.errors import UserError
from sniffd.outputs.mqtt.broker import MAX_QUEUED_BYTES, MAX_RECEIVED_BYTES, Broker
from sniffd.settings.mqtt import MqttSettings
from tests.support.hub import self_signed
from tests.support.mosquitto import Mosquitto, Subscriber, needs_mosquitto
from tests.support.program import ROOT, eventually, needs, running

pytestmark = needs_mosquitto

PASSWORD = "correct hörse"


@contextmanager
def connection(mosquitto, subscriptions={}, **settings):  # noqa: B006
    broker = Broker(MqttSettings(**{"host": "127.0.0.1", "port": mosquitto.port} | settings), subscriptions)
    with running(broker.serve):
        yield broker


def metrics(broker):
    return {sample.name: sample.value for metric in broker.collect() for sample in metric.samples}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A broker that wants TLS and a password, and the settings that it accepts."""
    folder = tmp_path_factory.mktemp("secured")
    for command in (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem",
        f"mosquitto_passwd -b -c accounts sniffd '{PASSWORD}'",
    ):
        subprocess.run(shlex.split(command), cwd=folder, check=True, capture_output=True)
    (folder / "password").write_text(PASSWORD + "\r\n", encoding="utf-8-sig")
    files = {"certfile": "certificate.pem", "keyfile": "key.pem", "password_file": "accounts"}
    with Mosquitto(folder, [f"{option} {folder / name}" for option, name in files.items()]) as mosquitto:
        account = {"username": "sniffd", "password_file": folder / "password"}
        yield mosquitto, {"tls": True, "ca_file": folder / "certificate.pem", **account}


@needs("openssl")
def test_a_message_crosses_a_broker_with_tls_and_a_password(secured):
    mosquitto, settings = secured
    received = []
    with (
        connection(mosquitto, {"a/+": lambda *message: received.append(message)}, **settings),
        connection(mosquitto, **settings) as sender,
    ):
        eventually(lambda: sender.publish("a/b", b"hello") and received)
    assert received[0] == ("a/b", b"hello")


@needs("openssl")
@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ({"username": "nobody"}, "the account"),
        ({"password_file": None}, "its password"),
        ({"ca_file": None}, "the certificate to trust"),
        ({"host": "localhost"}, "a name or address that the certificate holds"),
        ({"tls": False, "ca_file": None}, "needs TLS"),
    ],
)
@pytest.mark.parametrize("subscriptions", [{}, {"a": print}], ids=["sniffer", "fuser"])
def test_a_refused_connection_is_explained(secured, caplog, subscriptions, mistake, advice):
    mosquitto, settings = secured
    with connection(mosquitto, subscriptions, **settings | mistake) as broker:
        eventually(lambda: caplog.text)
        assert not broker.connected
    assert advice in caplog.text
    assert "mqtt." not in broker.problem  # the pages show it
    assert PASSWORD not in caplog.text


@needs("openssl")
def test_a_brokers_own_certificate_is_trusted_at_any_address_and_no_other_is(secured, tmp_path):
    mosquitto, settings = secured
    own, other = settings["ca_file"], self_signed(tmp_path, "broker", "IP:127.0.0.1")[0]
    settings = settings | {"port": mosquitto.port, "ca_file": None}
    assert Broker(MqttSettings(host="localhost", ca=own.read_text(), **settings)).try_once(60) is None
    refused = Broker(MqttSettings(host="127.0.0.1", ca=other.read_text(), **settings)).try_once(60)
    assert "its certificate is not the trusted one" in refused


@pytest.mark.parametrize("text", ["no certificate", "čert", f"{ssl.PEM_HEADER}\nAAAA\n{ssl.PEM_FOOTER}"])
def test_a_text_that_is_no_certificate_is_refused(text):
    with pytest.raises(UserError, match=r"mqtt\.ca: it holds no certificate"):
        Broker(MqttSettings(host="127.0.0.1", tls=True, ca=text))


RECIPE = re.search(r"```sh\n(openssl .*?)```", (ROOT / "docs/home-assistant.md").read_text(), re.DOTALL)[1]


@contextmanager
def connection_with_certificates(recipe, folder):
    command = recipe.replace("DNS:broker.local", "IP:127.0.0.1")
    subprocess.run(["sh", "-ec", command], cwd=folder, check=True, capture_output=True)
    options = ["allow_anonymous true", f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key"]
    with (
        Mosquitto(folder, options) as mosquitto,
        connection(mosquitto, tls=True, ca_file=folder / "broker-ca.pem") as broker,
    ):
        yield broker


@pytest.fixture
def strict_x509(monkeypatch):
    """The default from Python 3.13 on."""
    create = ssl.create_default_context

    def create_strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


@needs("openssl")
def test_the_authority_of_the_docs_passes_the_strict_checks(strict_x509, tmp_path):
    with connection_with_certificates(RECIPE, tmp_path) as broker:
        eventually(lambda: broker.connected)


@needs("openssl")
def test_an_authority_without_key_usage_is_named_as_the_cause(strict_x509, tmp_path, caplog):
    with connection_with_certificates(re.sub(r"-addext keyUsage\S+", "", RECIPE), tmp_path) as broker:
        eventually(lambda: caplog.text)
        assert not broker.connected
    for words in ("key usage", "3.13", "docs/home-assistant.md"):
        assert words in caplog.text


def test_tls_towards_a_plain_broker_is_explained(mosquitto, caplog):
    with connection(mosquitto, tls=True):
        assert "needs TLS" in eventually(lambda: caplog.text)


def test_a_broker_that_starts_late_or_restarts_is_found_again(tmp_path, caplog):
    mosquitto, received = Mosquitto(tmp_path), []
    with connection(mosquitto, {"a": lambda _, payload: received.append(payload)}) as broker:
        assert "check that it runs" in eventually(lambda: caplog.text)
        for message in (b"first", b"second"):
            eventually(lambda: not broker.connected)
            assert not broker.publish("a", b"out of date")
            with mosquitto:
                eventually(lambda: broker.publish("a", message) and message in received)  # noqa: B023
    assert set(received) == {b"first", b"second"}
    assert metrics(broker)["sniffd_mqtt_messages_dropped_total"] >= 2


def test_a_stalled_broker_holds_up_nobody_and_the_queue_is_bounded(mosquitto):
    payload, offered = bytes(1 << 16), 2000
    with connection(mosquitto) as broker:
        eventually(lambda: broker.connected)
        mosquitto.process.send_signal(signal.SIGSTOP)
        taken = sum(broker.publish("a", payload) for _ in range(offered))
        assert taken * len(payload) < MAX_QUEUED_BYTES + (16 << 20)  # the kernel buffers some as well
        assert metrics(broker)["sniffd_mqtt_messages_dropped_total"] == offered - taken
        mosquitto.process.send_signal(signal.SIGCONT)
        with Subscriber(mosquitto.port) as subscriber:
            eventually(lambda: broker.publish("b", b"again") and subscriber.latest("b"))


def test_a_huge_message_never_reaches_a_subscriber(mosquitto):
    sizes = []
    with (
        connection(mosquitto, {"a": lambda _, payload: sizes.append(len(payload))}) as broker,
        Subscriber(mosquitto.port) as subscriber,
    ):
        eventually(lambda: broker.publish("a", b"1") and sizes)
        subscriber.publish("a", bytes(MAX_RECEIVED_BYTES + 1))
        subscriber.publish("a", b"22")
        eventually(lambda: 2 in sizes)
        assert broker.connections == 1
    assert max(sizes) == 2


def test_an_unusable_authority_is_refused_at_the_start(tmp_path):
    (tmp_path / "text.pem").write_text("no certificate")
    for name, cause in (("text.pem", "holds no certificate"), ("absent.pem", "No such file")):
        with pytest.raises(UserError, match=f"mqtt.ca_file.*{name}.*{cause}"):
            Broker(MqttSettings(host="127.0.0.1", tls=True, ca_file=tmp_path / name))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "paho.mqtt.client", None)
    with pytest.raises(UserError, match=r"pip install.*\[mqtt\]"):
        Broker(MqttSettings(host="127.0.0.1"))
