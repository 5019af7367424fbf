"""Home Assistant's buttons, at a real broker."""

import json

import pytest
from paho.mqtt.publish import single

from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.mqtt.buttons import Actions, may_press
from sniffd.outputs.mqtt.home_assistant import HomeAssistant
from sniffd.settings.mqtt import MqttSettings
from tests.support.background import room_with_a_printer
from tests.support.mosquitto import Subscriber, needs_mosquitto, publishing
from tests.support.program import eventually, running

DISCOVERY = "homeassistant/{}/sniffd-sniffer-door/{}/config"


@needs_mosquitto
def test_a_press_teaches_and_a_retained_one_does_not(mosquitto):
    mqtt, room = MqttSettings(host="127.0.0.1", port=mosquitto.port, name="door"), room_with_a_printer()
    single("sniffd/sniffers/door/background/set", "learn", 1, True, "127.0.0.1", mosquitto.port)
    actions = [Actions(room.equipment.learn, room.equipment.undo)]
    home_assistant = HomeAssistant(broker := Broker(mqtt), mqtt, [room.status], actions)
    with Subscriber(mosquitto.port) as home, running(broker.serve), running(publishing(home_assistant)):
        eventually(lambda: home.latest("sniffd/sniffers/door/background"))
        topic = json.loads(home.latest(DISCOVERY.format("sensor", "background")))["state_topic"]
        for name, words in (("learn", b"Learned 1 fixed device,"), ("undo", b"Forgot 1 fixed device")):
            button = json.loads(home.latest(DISCOVERY.format("button", name)))
            single(button["command_topic"], button["payload_press"], 1, False, "127.0.0.1", mosquitto.port)
            eventually(lambda words=words: words in home.latest(topic))


@pytest.mark.parametrize(
    ("host", "username", "allowed"),
    [("localhost", None, True), ("::1", None, True), ("hub", "sniffd", True), ("hub", None, False)],
)
def test_a_broker_on_another_machine_must_ask_for_credentials(host, username, allowed):
    assert may_press(MqttSettings(host=host, username=username)) is allowed
