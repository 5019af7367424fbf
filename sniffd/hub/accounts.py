"""An account for each sensor, at the Mosquitto that the installer sets up with its dynamic security plugin.

That broker stores nothing. It starts with the hub's account and the site's shared one, and the hub adds the
rest at each connection. Mosquitto drops a client at once when its account is deleted.
"""

import json
from collections.abc import Iterator

from sniffd.hub.keys import derive_key
from sniffd.hub.messages import bursts_topic
from sniffd.hub.notes import note_topic, reply_topic
from sniffd.hub.roster import Roster, SensorKey, StoredKeys
from sniffd.outputs.mqtt.broker import Broker

_CONTROL_TOPIC = "$CONTROL/dynamic-security/v1"


def broker_password(key: SensorKey) -> str:
    return derive_key(key.secret.encode(), "sniffd/broker").hex()


class BrokerAccounts:
    def __init__(self, broker: Broker, roster: Roster, shared_account: str | None) -> None:
        self._broker, self._roster, self._shared_account = broker, roster, shared_account
        self._sent: object = None

    def update(self) -> None:
        situation = self._broker.connections, (keys := self._roster.keys)
        if self._broker.connected and situation != self._sent:
            message = json.dumps({"commands": list(self._commands(keys))}).encode()
            if self._broker.publish(_CONTROL_TOPIC, message):
                self._sent = situation

    def _commands(self, keys: StoredKeys) -> Iterator[dict[str, object]]:
        """One that has been carried out before fails, and changes nothing."""
        for account in [*keys.retired_accounts, *[self._shared_account] * (not keys.takes_site_secret)]:
            yield {"command": "deleteClient", "username": account}
        for key in keys.keys:
            rights = [
                ("publishClientSend", bursts_topic),
                ("publishClientSend", note_topic),
                ("subscribeLiteral", reply_topic),
                ("publishClientReceive", reply_topic),
            ]
            acls = [
                {"acltype": right, "topic": of(key.room, key.sensor), "allow": True} for right, of in rights
            ]
            yield {"command": "createRole", "rolename": key.account, "acls": acls}
            login = {"username": key.account, "password": broker_password(key)}
            yield {"command": "createClient", **login, "roles": [{"rolename": key.account}]}
