"""What a hub needs beyond its page: the site's secret, and a broker to which its sensors send."""

import errno
import itertools
import re
import socket

from settings_files import make_certificate, make_secret, save
from site_files import (
    BROKER_CERTIFICATE,
    BROKER_CONF,
    BROKER_KEY,
    BROKER_PASSWORD,
    BROKER_USERNAME,
    HUB,
    SITE_SECRET,
    replace_file,
)

from sniffd.settings import Settings

_USUAL_PORT = 8883
_CONF = """\
# The Mosquitto of sniffd-broker.service. That unit hands it the two files that only root can read.
listener {port}
certfile {certificate}
keyfile /run/credentials/sniffd-broker.service/key
password_file /run/credentials/sniffd-broker.service/accounts
allow_anonymous false
"""


def set_hub_up(settings: Settings) -> None:
    """A hub that has a secret or a broker already keeps it."""
    if not (settings.fusion.secret_file or settings.fusion.secret):
        save(HUB.settings, {"fusion.secret_file": make_secret(SITE_SECRET)})
    if settings.mqtt.host:
        return
    port = _write_broker_conf()
    make_certificate(BROKER_CERTIFICATE, BROKER_KEY, for_root_only=True)
    mqtt = {"host": "127.0.0.1", "port": port, "tls": True, "ca_file": BROKER_CERTIFICATE}
    mqtt |= {"username": BROKER_USERNAME, "password_file": make_secret(BROKER_PASSWORD)}
    save(HUB.settings, {f"mqtt.{key}": value for key, value in mqtt.items()})
    print(f"Sensors reach this hub's broker on port {port}, with TLS and a password.")


def _write_broker_conf() -> int:
    """Gives the port. Sensors know that of an earlier install, so it stays."""
    if BROKER_CONF.exists() and (kept := re.search(r"(?m)^listener (\d+)", BROKER_CONF.read_text())):
        return int(kept[1])
    port = next(filter(_is_free, itertools.count(_USUAL_PORT)))
    replace_file(BROKER_CONF, _CONF.format(port=port, certificate=BROKER_CERTIFICATE).encode())
    return port


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("", port)).close()
    except OSError as error:
        return error.errno != errno.EADDRINUSE
    return True
