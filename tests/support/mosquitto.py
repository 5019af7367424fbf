"""A real broker on loopback, and the clients and links that tests put around it."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from sniffd.daemon.chores import Chore, run_chores
from tests.support.program import eventually, free_port

# Debian puts it in /usr/sbin, which is not on a user's path.
_PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not _PROGRAM, reason="needs mosquitto")


class Mosquitto:
    """`options` are lines of mosquitto.conf. Nothing survives a restart."""

    def __init__(self, folder, options=("allow_anonymous true",), port=None):
        self.port = port or free_port()
        self._config = folder / "mosquitto.conf"
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", *options]
        self._config.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen([_PROGRAM, "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "mosquitto refused its settings"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    """Another client of the broker. It keeps every message, and comes back after an outage."""

    def __init__(self, port):
        self.messages = []
        self._subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe("#")
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.reconnect_delay_set(1, 1)
        self._client.connect("127.0.0.1", port)

    def __enter__(self):
        self._client.loop_start()
        eventually(self._subscribed.is_set)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload):
        eventually(self._client.is_connected)
        self._client.publish(topic, payload).wait_for_publish(60)

    def payloads(self, topic):
        return [message.payload for message in list(self.messages) if message.topic == topic]

    def latest(self, topic):
        return next(reversed(self.payloads(topic)), None)


class SlowLink:
    """A port that leads to the broker's. What goes towards the broker takes `delay_seconds`."""

    def __init__(self, broker_port):
        self.delay_seconds = 0
        self._broker_port = broker_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        while True:
            _in_background(self._connect, self._server.accept()[0])

    def _connect(self, client):
        with client, socket.create_connection(("127.0.0.1", self._broker_port)) as broker:
            on_the_way = SimpleQueue()
            _in_background(self._take, client, on_the_way)
            _in_background(self._hand_on, on_the_way, broker)
            try:
                while data := broker.recv(1 << 16):
                    client.sendall(data)
            finally:
                client.shutdown(socket.SHUT_RDWR)

    def _take(self, client, on_the_way):
        while data := client.recv(1 << 16):
            on_the_way.put((time.monotonic(), data))

    def _hand_on(self, on_the_way, broker):
        while True:
            taken_at, data = on_the_way.get()
            while time.monotonic() < taken_at + self.delay_seconds:
                time.sleep(0.05)
            broker.sendall(data)


def _in_background(work, *arguments):
    def until_the_socket_closes():
        with suppress(OSError):
            work(*arguments)

    threading.Thread(target=until_the_socket_closes, daemon=True).start()


def publishing(home_assistant):
    """A worker that does what the daemon's chore does, only more often."""
    return partial(run_chores, [Chore(0.05, [home_assistant.publish])])
