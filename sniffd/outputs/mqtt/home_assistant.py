"""Publishes counts over MQTT, and announces them by Home Assistant's discovery."""

import json
import logging
import math
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sniffd.core.errors import UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.core.tick import COUNT_FIELDS, Tick, Unit
from sniffd.core.version import __version__
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.mqtt.buttons import BUTTONS, Actions, Buttons, may_press
from sniffd.outputs.status import Status
from sniffd.outputs.totals import Total, floor_totals
from sniffd.settings.floors import floor_name
from sniffd.settings.mqtt import NAME_PATTERN, BrokerSettings, MqttSettings

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
FILE_NAME = "home-assistant.json"
# Repeats reach a Home Assistant that has just started, and keep `expire_after` from running out.
REPEAT_SECONDS = 15
_EXPIRE_SECONDS = 4 * REPEAT_SECONDS

_ONLINE, _OFFLINE = b"online", b"offline"
# It tells this process's own counts, which the broker sends back, from those of another with its name.
_SENDER = secrets.token_hex(4)
_CLASHES = {
    "sniffer": "Another sensor has the same name at the MQTT broker, {}, so Home Assistant mixes their "
    "counts. Give one of them another under Settings, in MQTT and Home Assistant (`mqtt.name`).",
    "room": "Another hub has a room of the same name at the MQTT broker, {}, so Home Assistant mixes their "
    "counts. Give each hub a broker of its own, or turn Home Assistant off on one, under Settings.",
}


def _count_sensor(key: str, unit: str, icon: str) -> dict[str, object]:
    return {
        "value_template": f"{{{{ value_json.{key} }}}}",
        "unit_of_measurement": unit,
        "state_class": "measurement",
        "suggested_display_precision": 0,
        "icon": icon,
    }


# entity: what is particular to it
_ENTITIES: dict[str, dict[str, object]] = {
    "devices": _count_sensor("devices", "devices", "mdi:cellphone-wireless"),
    "people": _count_sensor("people", "people", "mdi:account-group"),
    "joined_devices": _count_sensor("joined_devices", "devices", "mdi:wifi-check"),
    # It has no state class, since Home Assistant keeps statistics only of what was measured.
    "forecast": {
        "name": "Expected in an hour",
        "value_template": "{{ value_json.forecast }}",
        "suggested_display_precision": 0,
        "icon": "mdi:chart-timeline-variant",
    },
    "occupancy": {
        "value_template": "{{ 'ON' if value_json.occupied else 'OFF' }}",
        "device_class": "occupancy",
    },
    "warnings": {
        "value_template": "{{ value_json | join(' ') or 'clear' }}",
        "entity_category": "diagnostic",
        "icon": "mdi:alert-outline",
    },
}
_TOTAL_ENTITIES = {
    "devices": _ENTITIES["devices"],
    "people": _ENTITIES["people"],
    "rooms_missing": _count_sensor("rooms_missing", "rooms", "mdi:alert-outline"),
}


@dataclass(frozen=True)
class _Named:
    """Each becomes one device in Home Assistant."""

    kind: Literal["sniffer", "room", "floor", "building"]
    name: str

    @property
    def topic(self) -> str:
        return f"sniffd/{self.kind}s/{self.name}"

    @property
    def identifier(self) -> str:
        return f"sniffd-{self.kind}-{self.name}"


@dataclass(frozen=True)
class _Sum(_Named):
    """A hub's building, or one of its floors."""

    title: str
    total: Total = field(compare=False)


@dataclass(frozen=True)
class _Device(_Named):
    """A sensor, or a hub's room."""

    read_status: Callable[[], Status]

    @property
    def title(self) -> str:
        """A sensor among others in a room keeps its own name, since the hub's device has the room's."""
        status = self.read_status()
        is_whole_room = self.kind == "room" or not status.settings.fusion.room
        if not (name := is_whole_room and status.settings.room.name):
            return self.name
        return name + (" (simulated)" if status.source == "simulation" else "")


class _Announced(BaseModel):
    """The devices that are ours at a broker. They are kept to be removed once the names have changed."""

    format_version: Literal[1] = 1
    host: str | None
    discovery_prefix: str
    identifiers: list[str]


class HomeAssistant:
    def __init__(
        self,
        broker: Broker,
        settings: MqttSettings,
        rooms: Sequence[Callable[[], Status]],
        actions: Sequence[Actions] = (),
        state_folder: Path | None = None,
        connection: BrokerSettings | None = None,
    ) -> None:
        """`actions` are those of each room's buttons. `connection` is the broker's, if it is not [mqtt]."""
        connection, self._name = connection or settings, settings.name
        self._broker, self._host, self._discovery_prefix = broker, connection.host, settings.discovery_prefix
        self._path = state_folder and state_folder / FILE_NAME
        self._kept: _Announced | None = None
        with suppress(UserError):  # at worst an old device stays
            self._kept = read_state(self._path, _Announced) if self._path else None
        self._devices = [_device(read_status, settings.name) for read_status in rooms]
        self._announced_situation: object = None
        self._repeated_at, self._is_withdrawn = -math.inf, False
        self._sent: dict[str, bytes] = {}
        self._with_joined: set[_Device] = set()  # a hub learns that only from its sensors
        # MQTT allows one last will for each connection, so all the devices share the first one's topic.
        self._connection_topic = f"{self._devices[0].topic}/connection"
        broker.set_will(self._connection_topic, _OFFLINE)
        allowed = map(Buttons, actions if may_press(connection) else ())
        self._buttons = dict(zip(self._devices, allowed, strict=False))
        for device, buttons in self._buttons.items():
            broker.listen(f"{device.topic}/background/set", buttons.receive)
        self._namesake_heard_at = dict.fromkeys(self._devices, -math.inf)
        for device in self._devices:
            broker.listen(f"{device.topic}/state", partial(self._receive_state, device))

    def warnings(self) -> dict[str, str]:
        """What to tell the owner, by room. A fault of the broker is told once, with the first room."""
        if problem := self._broker.problem:
            first_room = self._devices[0].read_status().name
            return {
                first_room: f"Home Assistant gets no counts, because of the broker {self._host}: {problem}."
            }
        return {
            device.read_status().name: _CLASHES[device.kind].format(device.name)
            for device in filter(self._has_namesake, self._devices)
        }

    def withdraw(self, room: str | None = None) -> None:
        """Removes a room's device, or all, from Home Assistant, which would else keep them as unavailable."""
        leaving = [device for device in self._devices if room in (None, device.name)]
        self._is_withdrawn = True  # the daemon is about to start again, and must not announce them meanwhile
        for device in [*leaving, *(self._sums() if leaving == self._devices else ())]:
            _remove(self._broker, self._discovery_prefix, device.identifier)

    def _sums(self) -> list[_Sum]:
        """They carry the hub's name, since several hubs may share a broker."""
        if not (rooms := [device.read_status() for device in self._devices if device.kind == "room"]):
            return []
        floors = (
            _Sum("floor", f"{self._name}-{_floor_id(floor)}", floor_name(floor), total)
            for floor, total in floor_totals(rooms).items()
        )
        return [_Sum("building", self._name, "Building", Total(rooms)), *floors]

    def _has_namesake(self, device: _Device) -> bool:
        return time.monotonic() - self._namesake_heard_at[device] < _EXPIRE_SECONDS

    def _receive_state(self, device: _Device, _topic: str, payload: bytes) -> None:
        if _SENDER.encode() not in payload:
            if not self._has_namesake(device):
                log.warning(_CLASHES[device.kind].format(device.name))
            self._namesake_heard_at[device] = time.monotonic()

    def _remove_old_devices(self, sums: list[_Sum]) -> None:
        """A device that we shared with a namesake is left to it."""
        kept, prefix = self._kept, self._discovery_prefix
        ours = [device.identifier for device in self._devices if not self._has_namesake(device)]
        ours += [each.identifier for each in sums]
        if (announced := _Announced(host=self._host, discovery_prefix=prefix, identifiers=ours)) == kept:
            return
        if kept and kept.host == self._host:
            present = (
                {*ours, *(each.identifier for each in self._devices)}
                if kept.discovery_prefix == prefix
                else set()
            )
            if not all(
                _remove(self._broker, kept.discovery_prefix, old) for old in {*kept.identifiers} - present
            ):
                return
        self._kept = announced
        with suppress(UserError):
            if self._path:
                write_state(self._path, announced)

    def publish(self) -> None:
        """Sends what has changed or is due again, and carries out the presses. Call it every second or so."""
        if self._is_withdrawn or not self._broker.connected:
            return
        self._remove_old_devices(sums := self._sums())
        for buttons in self._buttons.values():
            buttons.carry_out()
        self._with_joined |= set(filter(_counts_joined, self._devices))
        shown = [(device.title, device.read_status().calibrated) for device in self._devices]
        situation = self._broker.connections, shown, len(self._with_joined), sums
        if situation != self._announced_situation:
            if not all(self._broker.publish(*message, retain=True) for message in self._discovery(sums)):
                return
            self._announced_situation, self._repeated_at = situation, -math.inf
        if time.monotonic() - self._repeated_at >= REPEAT_SECONDS:
            self._repeated_at = time.monotonic()
            self._sent.clear()
        for topic, payload, retain in self._states(sums):
            if self._sent.get(topic) != payload and self._broker.publish(topic, payload, retain):
                self._sent[topic] = payload

    def _states(self, sums: list[_Sum]) -> Iterator[tuple[str, bytes, bool]]:
        """(topic, payload, retain). A count is sent before `online`, so that an old one never shows."""
        for device in self._devices:
            status = device.read_status()
            if tick := status.tick:
                yield f"{device.topic}/state", _state(tick, status), False
            warnings = status.warnings or ([] if tick else ["no_count"])
            yield f"{device.topic}/warnings", json.dumps(warnings).encode(), False
            yield f"{device.topic}/availability", _ONLINE if tick else _OFFLINE, True
        for each in sums:
            total = each.total
            fields = {"devices": total.devices, "people": total.people, "rooms_missing": len(total.missing)}
            state = json.dumps({"format_version": FORMAT_VERSION, **fields}).encode()
            yield f"{each.topic}/state", state, False
            yield f"{each.topic}/availability", _OFFLINE if total.devices is None else _ONLINE, True
        for device, buttons in self._buttons.items():
            yield f"{device.topic}/background", buttons.outcome.encode(), False
        yield self._connection_topic, _ONLINE, True

    def _discovery(self, sums: list[_Sum]) -> Iterator[tuple[str, bytes]]:
        for device in self._devices:
            for entity in _ENTITIES:
                if entity == "joined_devices" and device not in self._with_joined:
                    continue
                if entity == "forecast" and device.read_status().history is None:
                    continue
                topic = _config_topic(self._discovery_prefix, device.identifier, entity)
                # An empty message removes the sensor that an earlier calibration may have left.
                wanted = entity != "people" or device.read_status().calibrated
                own = _ENTITIES[entity]
                if entity == "forecast":
                    own = own | {"unit_of_measurement": _unit(device.read_status())}
                elif entity == "warnings":
                    own = own | {"state_topic": f"{device.topic}/warnings"}
                # The warnings stay available without a count, since they may be what says why there is none.
                yield topic, self._config(device, entity, own, entity != "warnings") if wanted else b""
        for each, entity in product(sums, _TOTAL_ENTITIES):
            config = self._config(
                each, entity, _TOTAL_ENTITIES[entity], needs_count=entity != "rooms_missing"
            )
            wanted = entity != "people" or all(room.calibrated for room in each.total.rooms)
            yield _config_topic(self._discovery_prefix, each.identifier, entity), config if wanted else b""
        for device in self._buttons:
            topic = f"{device.topic}/background"
            entities = [("background", {"name": "Background", "state_topic": topic})] + [
                (key, {"name": name, "command_topic": f"{topic}/set", "payload_press": key})
                for key, name in BUTTONS.items()
            ]
            for entity, particular in entities:
                common = self._common_config(device, entity, needs_count=entity == "learn")
                topic = _config_topic(self._discovery_prefix, device.identifier, entity)
                yield topic, json.dumps({**particular, **common}).encode()

    def _config(
        self, device: _Device | _Sum, entity: str, own: dict[str, object], needs_count: bool
    ) -> bytes:
        usual = {"name": entity.capitalize().replace("_", " "), "state_topic": f"{device.topic}/state"}
        common = self._common_config(device, entity, needs_count)
        return json.dumps({**usual, **own, "expire_after": _EXPIRE_SECONDS, **common}).encode()

    def _common_config(self, device: _Device | _Sum, entity: str, needs_count: bool) -> dict[str, object]:
        topics = [self._connection_topic, *([f"{device.topic}/availability"] if needs_count else [])]
        return {
            "unique_id": f"{device.identifier}-{entity}",
            "availability": [{"topic": topic} for topic in topics],
            "availability_mode": "all",
            "device": {
                "identifiers": [device.identifier],
                "name": device.title,
                "model": f"sniffd {device.kind}",
                "sw_version": __version__,
            },
            "origin": {"name": "sniffd", "sw_version": __version__},
        }


def _remove(broker: Broker, prefix: str, identifier: str) -> bool:
    topics = (
        _config_topic(prefix, identifier, entity)
        for entity in (*_ENTITIES, "rooms_missing", "background", *BUTTONS)
    )
    return all(broker.publish(topic, b"", retain=True) for topic in topics)


def _floor_id(floor: str) -> str:
    return floor if NAME_PATTERN.fullmatch(floor) else sha256(floor.encode()).hexdigest()[:8]


def _config_topic(prefix: str, identifier: str, entity: str) -> str:
    component = "button" if entity in BUTTONS else "binary_sensor" if entity == "occupancy" else "sensor"
    return f"{prefix}/{component}/{identifier}/{entity}/config"


def _device(read_status: Callable[[], Status], sensor: str) -> _Device:
    if (status := read_status()).name:
        return _Device("room", status.name, read_status)
    # Simulated counts stay out of the history of the real sensor.
    return _Device("sniffer", sensor + ("-simulated" if status.source == "simulation" else ""), read_status)


def _counts_joined(device: _Device) -> bool:
    tick = device.read_status().tick
    return tick is not None and tick.joined_devices is not None


def _unit(status: Status) -> Unit:
    return "people" if status.calibrated else "devices"


def _state(tick: Tick, status: Status) -> bytes:
    fields = {name: getattr(tick, name) for name in (*COUNT_FIELDS, "joined_devices", "warnings", "occupied")}
    # Just after a calibration, the forecast is still in the former unit.
    ahead = status.in_an_hour if status.forecast and status.forecast.unit == _unit(status) else None
    fields["forecast"] = ahead and ahead.expected
    return json.dumps({"format_version": FORMAT_VERSION, **fields, "sender": _SENDER}).encode()
