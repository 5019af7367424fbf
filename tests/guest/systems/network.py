"""A Pi's usual radios: NetworkManager holds a connection that is tied to wlan0, and wlan1 is the adapter."""

import subprocess
from pathlib import Path

from radios import Radios, in_the_air, link
from shell import attempt, eventually, run

ADDRESS, ROUTER = "192.0.2.2", "192.0.2.1"
UPLINK_MAC, ADAPTER_MAC = "02:00:00:00:00:00", "02:00:00:00:01:00"


def is_online():
    return attempt(f"busybox ping -c 1 -W 2 -I wlan0 {ROUTER}").returncode == 0


def interruptions():
    """How often the uplink has come and gone."""
    return int(link("wlan0", "carrier_changes"))


def names():
    """Of the uplink's radio, and of the adapter."""
    by_address = {
        path.read_text().strip(): path.parts[-3]
        for path in Path("/sys/class/net").glob("*/phy80211/macaddress")
    }
    return by_address.get(UPLINK_MAC), by_address.get(ADAPTER_MAC)


class Network(Radios):
    def __init__(self):
        run("systemctl stop NetworkManager; ip netns add air")
        self.load_driver()
        self._by_address = {UPLINK_MAC: self._phys["wlan0"], ADAPTER_MAC: self._phys["wlan1"]}
        Path("/run/router.conf").write_text("interface=wlan2\nssid=site\nchannel=6\nbeacon_int=500\n")
        in_the_air(f"ip address add {ROUTER}/24 dev wlan2")
        # The package's own service is masked.
        self._router = subprocess.Popen(
            ["ip", "netns", "exec", "air", "hostapd", "/run/router.conf"], stdout=subprocess.DEVNULL
        )
        run("systemctl start NetworkManager")
        run(
            "nmcli connection add type wifi con-name site ifname wlan0 ssid site "
            "connection.autoconnect-retries 0 "
            f"ipv4.method manual ipv4.addresses {ADDRESS}/24 ipv4.gateway {ROUTER} ipv6.method disabled"
        )
        eventually(is_online)

    def connect(self):
        """NetworkManager does that, once the router is up."""

    def watch_the_air(self):
        """Here the router and the uplink transmit too, so a frame that is not air.py's tells nothing."""

    def boot(self, order, udev_is_late):
        """As at a boot, the radios get the kernel's names in this order, and then the services start."""
        run("systemctl stop NetworkManager wpa_supplicant; systemctl stop sniffd || true")
        for name in names():
            run(f"iw dev {name} del")
        run("udevadm settle")
        if udev_is_late:
            run("udevadm control --stop-exec-queue")
        for address in order:
            run(f"iw phy {self._by_address[address]} interface add wlan%d type managed")
            if not udev_is_late:
                run("udevadm settle")
        run("udevadm control --start-exec-queue; udevadm settle")
        run("systemctl start NetworkManager; systemctl start sniffd || true")
