"""The connection to the MQTT broker. It has a thread of its own, so that nothing else waits for it."""

import logging
import os
import secrets
import ssl
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback
from sniffd.core.user_files import read_secret
from sniffd.outputs.mqtt.tls import OtherCertificateError, certificate_fix, tls_context
from sniffd.settings.mqtt import BrokerSettings, MqttSettings

log = logging.getLogger(__name__)

ADMIN_USERNAME, ADMIN_PASSWORD_FILE = "hub", "broker-admin-password"
OTHER_CERTIFICATE = "its certificate is not the trusted one; join the hub again, or trust its new one"
MAX_QUEUED_BYTES = 4 << 20
MAX_RECEIVED_BYTES = 16 << 20  # the broker discards what is larger; MQTT itself allows 256 MiB
_KEEPALIVE_SECONDS = 15
_POLL_SECONDS = 0.05
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 8.0

_NOT_A_BROKER = "it does not answer as a broker; check the port, and whether it needs TLS"

# Takes a message's topic and payload, on the broker's thread.
Receiver = Callable[[str, bytes], None]


class Broker(Collector):
    """A message that cannot be sent now is dropped, since it would be out of date later."""

    def __init__(self, settings: BrokerSettings, subscriptions: Mapping[str, Receiver] = {}) -> None:
        try:
            from paho.mqtt.client import Client, MQTTv5, MQTTv311
            from paho.mqtt.enums import CallbackAPIVersion
            from paho.mqtt.packettypes import PacketTypes
            from paho.mqtt.properties import Properties
        except ImportError:
            raise UserError(
                'mqtt.host needs the mqtt extra; run `pip install ".[mqtt]"` in the folder of sniffd'
            ) from None
        if settings.host is None:
            raise UserError("sensors reach their hub through an MQTT broker; set mqtt.host")
        self.connected = False
        self.connections = 0
        self.problem: str | None = None  # what ended the last connection, until there is a new one
        self.certificate: bytes | None = None  # the broker's, in DER, once it has been trusted
        self.own_address = ""  # this machine's, on the way to the broker
        self._host, self._port = settings.host, settings.port or (8883 if settings.tls else 1883)
        self._lock = threading.Lock()
        self._queue: deque[tuple[str, bytes, bool]] = deque()
        self._queued_bytes = self._messages = self._dropped = 0
        self._filters = list(subscriptions)
        self._will: tuple[str, bytes] | None = None
        self._refusal: str | None = None

        # Every broker speaks MQTT 3.1.1, but only version 5 lets a subscriber limit what it is sent.
        protocol, self._limits = MQTTv311, None
        if subscriptions:
            protocol, self._limits = MQTTv5, Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            self._limits.MaximumPacketSize = MAX_RECEIVED_BYTES
        self._client = Client(CallbackAPIVersion.VERSION2, f"sniffd{secrets.token_hex(8)}", protocol=protocol)
        for topic_filter, receive in subscriptions.items():
            self._client.message_callback_add(topic_filter, partial(_deliver, receive))
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        if settings.tls:
            self._client.tls_set_context(tls_context(settings))
        if settings.username:
            self._client.username_pw_set(settings.username, read_password(settings))  # type: ignore[arg-type]

    def set_will(self, topic: str, payload: bytes) -> None:
        """Call before `serve`. The message is retained once the connection ends, however it ends."""
        self._will = topic, payload
        self._client.will_set(topic, payload, retain=True)

    def listen(self, topic: str, receive: Receiver) -> None:
        """Call before `serve`. A retained message is ignored, since it would come at every connection."""
        self._filters.append(topic)
        self._client.message_callback_add(topic, partial(_deliver_unless_retained, receive))

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> bool:
        """Never waits. False says that the message was dropped, as the broker is away or too slow."""
        size = len(topic) + len(payload)
        with self._lock:
            self._messages += 1
            if not self.connected or self._queued_bytes + size > MAX_QUEUED_BYTES:
                self._dropped += 1
                return False
            self._queue.append((topic, payload, retain))
            self._queued_bytes += size
            return True

    def serve(self, stop: threading.Event) -> None:
        reported, pause = None, _FIRST_RETRY_SECONDS
        while not stop.is_set():
            problem = self.problem = self._run_connection(stop)
            if self.connected:
                reported, pause = None, _FIRST_RETRY_SECONDS
            with self._lock:
                self.connected = False
                self._dropped += len(self._queue)
                self._queue.clear()
                self._queued_bytes = 0
            if problem and problem != reported:
                log.warning("MQTT broker %s, port %d: %s", self._host, self._port, problem)
                reported = problem
            stop.wait(pause)
            pause = min(2 * pause, _LAST_RETRY_SECONDS)

    def try_once(self, seconds: float) -> str | None:
        """In place of `serve`: connects, and leaves again. Returns what went wrong, if anything."""
        stop = threading.Event()

        def on_connect(*answer: Any) -> None:
            self._on_connect(*answer)
            if self.connected:
                stop.set()

        self._client.on_connect = on_connect
        (timer := threading.Timer(seconds, stop.set)).start()
        problem = self._run_connection(stop)
        timer.cancel()
        return None if self.connected else problem or _NOT_A_BROKER

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("sniffd_mqtt_connected", "1 while connected to the broker.", self.connected)
        yield CounterMetricFamily(
            "sniffd_mqtt_messages_total", "Messages meant for the broker.", self._messages
        )
        yield CounterMetricFamily(
            "sniffd_mqtt_messages_dropped_total",
            "Messages not sent: the broker was away or slow.",
            self._dropped,
        )

    def _run_connection(self, stop: threading.Event) -> str | None:
        """One connection from start to end. Returns what ended it, or None if `stop` did."""
        client, self._refusal = self._client, None
        try:
            client.connect(self._host, self._port, _KEEPALIVE_SECONDS, properties=self._limits)
            while not stop.is_set():
                if client.loop(_POLL_SECONDS):
                    if self.connected:
                        return "the connection was lost; trying again"
                    return self._refusal or _NOT_A_BROKER
                self._send_queued()
            self._send_queued()
            if self._will and self.connected:
                client.publish(*self._will, retain=True)
            client.disconnect()
        except ssl.SSLCertVerificationError as error:
            return f"its certificate is not trusted ({error.verify_message}); {certificate_fix(error)}"
        except OtherCertificateError:
            return OTHER_CERTIFICATE
        except OSError as error:
            fix = "check that it runs, its address and port, and whether it needs TLS"
            return f"{error.strerror or error}; {fix}"
        except Exception as error:  # counting must go on, whatever the broker sends
            log.debug("the connection to the broker failed", exc_info=True)
            return f"the connection failed with {type(error).__name__}; trying again"
        return None

    def _send_queued(self) -> None:
        # paho's own queue has no limit, so it is given a message only once the last has gone out.
        while self._queue and not self._client.want_write():
            with self._lock:
                topic, payload, retain = self._queue.popleft()
                self._queued_bytes -= len(topic) + len(payload)
            self._client.publish(topic, payload, retain=retain)

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            too_old = reason == "Unsupported protocol version"
            fix = "a hub needs MQTT 5" if too_old else "check the account and its password"
            self._refusal = f"it refused the connection ({reason}); {fix}"
            return
        if self._filters:
            self._client.subscribe([(topic_filter, 0) for topic_filter in self._filters])
        if isinstance(secured := self._client.socket(), ssl.SSLSocket):
            self.certificate = secured.getpeercert(binary_form=True)
        self.own_address = self._client.socket().getsockname()[0]  # type: ignore[union-attr]
        self.connections += 1
        self.connected, self.problem = True, None
        log.info("connected to the MQTT broker %s, port %d", self._host, self._port)

    def _on_subscribe(self, _client: Any, _data: Any, _id: int, reasons: list[Any], _properties: Any) -> None:
        for topic_filter, reason in zip(self._filters, reasons, strict=False):
            if reason.is_failure:
                log.warning(
                    "the broker does not let this account read %s; check its access list", topic_filter
                )


def admin_login(settings: MqttSettings) -> MqttSettings | None:
    """The hub's own account, if the broker is the installer's. The settings name the shared one."""
    path = settings.password_file and settings.password_file.with_name(ADMIN_PASSWORD_FILE)
    if not (path and os.path.lexists(path) and is_loopback(settings.host or "")):
        return None
    return settings.model_copy(update={"username": ADMIN_USERNAME, "password_file": path})


def read_password(settings: BrokerSettings) -> bytes | None:
    if settings.password_file:
        return read_secret(settings.password_file, f"{settings.SECTION}.password_file")
    return settings.password.get_secret_value().encode() if settings.password else None


def _deliver(receive: Receiver, _client: Any, _data: Any, message: Any) -> None:
    receive(message.topic, bytes(message.payload))


def _deliver_unless_retained(receive: Receiver, client: Any, data: Any, message: Any) -> None:
    if not message.retain:
        _deliver(receive, client, data, message)
