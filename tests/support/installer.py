"""The installer's own code, run from a copy whose paths lead into a folder."""

import grp
import os
import subprocess
import sys

from tests.support.mosquitto import Mosquitto
from tests.support.program import ROOT, free_port


def copy_installer(folder, *replacements):
    (copy := folder / "installer").mkdir(parents=True)
    group = 'GROUP = "sniffd"', f'GROUP = "{grp.getgrgid(os.getgid()).gr_name}"'
    for path in (ROOT / "systemd/installer").glob("*.py"):
        text = path.read_text()
        for old, new in ("/etc/sniffd", str(folder)), group, *replacements:
            text = text.replace(old, new)
        (copy / path.name).write_text(text)
    return copy


def install_hub(folder, port=None):
    """Gives the hub's settings file, and its broker, which is not started. Both listen on loopback only."""
    port = port or free_port()
    copy = copy_installer(folder, ("/var/lib/sniffd", str(folder)), ("= 8883", f"= {port}"))
    (config := folder / "fuser.toml").write_text(
        f'state.folder = "{folder}/hub"\nwindow.interval_seconds = 1\n'
    )
    code = (
        "import broker_accounts, hub_settings; from sniffd.settings import Settings;"
        "hub_settings._is_free = lambda _: True; hub_settings.set_hub_up(Settings());"
        "assert broker_accounts.give_it_accounts() and not broker_accounts.give_it_accounts()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=copy, check=True)
    config.write_text(f'history.file = "{folder}/building.db"\n{config.read_text()}')
    # systemd hands these over in a folder that nobody can write to. Here the plugin's draft cannot be made.
    (folder / "broker-accounts.new").mkdir()
    conf = (
        (folder / "broker.conf")
        .read_text()
        .replace("/run/credentials/sniffd-broker.service/", f"{folder}/broker-")
    )
    lines = conf.replace("broker-key", "broker-key.pem").splitlines()
    return config, Mosquitto(folder, [line for line in lines if not line.startswith("listener")], port)
