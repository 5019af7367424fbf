"""The accounts with which a hub's broker starts, for Mosquitto's dynamic security plugin.

The plugin cannot write this file, so it keeps the sensors' accounts in memory, and the hub adds them again.
"""

import base64
import hashlib
import json
import re
import secrets
from pathlib import Path

from process import InstallError
from site_files import (
    BROKER_ACCOUNTS,
    BROKER_ADMIN_PASSWORD,
    BROKER_ADMIN_USERNAME,
    BROKER_CONF,
    BROKER_PASSWORD,
    BROKER_USERNAME,
    SERVICE_GROUP,
    replace_file,
)

_PLUGIN = "mosquitto_dynamic_security.so"
_PASSWORD_LINE = re.compile(r"(?m)^password_file (.*/sniffd-broker.service/accounts)$")
_RIGHTS = ("publishClientSend", "publishClientReceive", "subscribePattern")
_ITERATIONS = 101  # Mosquitto's own; these passwords are random, and need no stretching


def give_it_accounts() -> bool:
    """Says whether anything has changed. A broker whose owner has given it other accounts keeps them."""
    conf = BROKER_CONF.read_text()
    if not _PASSWORD_LINE.search(conf):
        return False
    if not (plugin := next(Path("/usr/lib").glob(f"*/{_PLUGIN}"), None)):
        raise InstallError(f"Mosquitto has no {_PLUGIN}; install Debian's package mosquitto")
    replace_file(BROKER_ADMIN_PASSWORD, f"{secrets.token_hex(32)}\n".encode(), 0o640, SERVICE_GROUP)
    accounts = {
        "defaultACLAccess": dict.fromkeys(("publishClientSend", "publishClientReceive", "subscribe"), False),
        "clients": [
            _client(BROKER_ADMIN_USERNAME, BROKER_ADMIN_PASSWORD),
            _client(BROKER_USERNAME, BROKER_PASSWORD),
        ],
        # In MQTT, # leaves out the topics that begin with $.
        "roles": [
            _role(BROKER_ADMIN_USERNAME, "#", "$CONTROL/dynamic-security/#"),
            _role(BROKER_USERNAME, "#"),
        ],
    }
    replace_file(BROKER_ACCOUNTS, json.dumps(accounts, indent=2).encode(), 0o600)
    replace_file(
        BROKER_CONF, _PASSWORD_LINE.sub(rf"plugin {plugin}\nplugin_opt_config_file \1", conf).encode()
    )
    return True


def _client(name: str, password_file: Path) -> dict[str, object]:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password_file.read_bytes().strip(), salt, _ITERATIONS)
    hashed = {"password": base64.b64encode(digest).decode(), "salt": base64.b64encode(salt).decode()}
    return {"username": name, **hashed, "iterations": _ITERATIONS, "roles": [{"rolename": name}]}


def _role(name: str, *topics: str) -> dict[str, object]:
    acls = [{"acltype": right, "topic": topic, "allow": True} for right in _RIGHTS for topic in topics]
    return {"rolename": name, "acls": acls}
