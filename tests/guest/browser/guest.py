"""The guest that tests/guest/run has started, seen from the host."""

import os
import re
from pathlib import Path

from tests.guest.suite.air import PHONES_BY_MHZ
from tests.support.program import eventually

ADDRESS, ROUTER = "192.0.2.15", "192.0.2.2"  # as QEMU gives them
PORTS = {
    9802: os.environ["GUEST_SENSOR_PORT"],
    9803: os.environ["GUEST_HUB_PORT"],
    8883: os.environ["GUEST_BROKER_PORT"],
}
# The guest has no network. It has the build backend, and to pip this 0 means "do not isolate".
INSTALL = "PIP_NO_BUILD_ISOLATION=0 PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/wheels systemd/install"
PATIENCE_SECONDS = 300

EXCHANGE = Path(os.environ["GUEST_EXCHANGE"])
# The first radio is the adapter. Each of the others sends on one channel.
_MHZ_BY_SENDER = {f"02:00:00:00:0{n}:00": mhz for n, mhz in enumerate(list(PHONES_BY_MHZ)[:3], 1)}


def run(command, status=0):
    _send(command)
    eventually((answer := EXCHANGE / "answer").exists, 6 * PATIENCE_SECONDS)
    ended_with, _, output = answer.read_text().partition("\n")
    answer.unlink()
    assert int(ended_with) == status, f"{command}\n{output}"
    return output.strip()


def _send(command):
    (draft := EXCHANGE / "command.part").write_text(command)
    draft.rename(EXCHANGE / "command")


def plug_in_cable():
    run(f"""
        nmcli connection add type ethernet con-name cable connection.autoconnect-priority 1 \
            ipv4.method manual ipv4.addresses {ADDRESS}/24 ipv4.gateway {ROUTER} ipv6.method disabled
        nmcli connection up cable
    """)


def plug_in_adapter():
    """It is there at every boot."""
    senders = ",".join(f"mac:{address}" for address in _MHZ_BY_SENDER)
    run(f"""
        printf '[device-air]\\nmatch-device={senders}\\nmanaged=0\\n' >/etc/NetworkManager/conf.d/air.conf
        systemctl reload NetworkManager
        echo options mac80211_hwsim channels=2 radios=4 >/etc/modprobe.d/radios.conf
        echo mac80211_hwsim >/etc/modules-load.d/radios.conf
        modprobe mac80211_hwsim
    """)
    _start_phones()


def reboot():
    before = run("cat /proc/sys/kernel/random/boot_id")
    _send("systemctl --no-block --job-mode=replace-irreversibly start reboot.target; sleep infinity")
    eventually(lambda: not (EXCHANGE / "command").exists())
    assert run("cat /proc/sys/kernel/random/boot_id") != before
    _start_phones()


def _start_phones():
    """Their radios go out of sniffd's sight, into the network namespace `air`."""
    found = run("udevadm settle; ip netns add air; grep . /sys/class/net/*/phy80211/macaddress")
    names = {address: name for name, address in re.findall(r"net/(.+)/phy80211/macaddress:(.+)", found)}
    senders = {names[address]: mhz for address, mhz in _MHZ_BY_SENDER.items()}
    for name, mhz in senders.items():
        run(f"""
            iw phy $(cat /sys/class/net/{name}/phy80211/name) set netns name air
            ip netns exec air iw {name} set type monitor
            ip netns exec air ip link set {name} up
            ip netns exec air iw {name} set freq {mhz}
        """)
    assignments = " ".join(f"{name}={mhz}" for name, mhz in senders.items())
    run(f"systemd-run ip netns exec air python3 /root/sniffd/tests/guest/suite/air.py {assignments}")
