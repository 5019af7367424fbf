"""The guest's virtual radios.

wlan0 is the adapter, and wlan1 stands for the machine's own connection. The rest are out of sniffd's sight
in the network namespace `air`: wlan2 is a spare to plug in, and the others transmit.
"""

import socket
import struct
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import air
from shell import attempt, eventually, run

ALL_PROTOCOLS = 3
_TRANSMITTERS = {f"wlan{number}": mhz for number, mhz in enumerate(air.PHONES_BY_MHZ, 3)}


def packet_socket(interface):
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    packets.bind((interface, ALL_PROTOCOLS))
    return packets


def link(interface, attribute):
    return Path("/sys/class/net", interface, attribute).read_text().strip()


def mode(interface):
    return run(f"iw dev {interface} info").partition("\ttype ")[2].split()[0]


def is_up(interface):
    return bool(int(link(interface, "flags"), 16) & 1)


def network_manager_has(interface):
    return "unmanaged" not in run(f"nmcli --get-values GENERAL.STATE device show {interface}")


def in_the_air(commands):
    run(f"ip netns exec air sh -ec '{commands}'")


class Radios:
    def __init__(self):
        self.strange_frames = []  # all that were sent on any channel, but not by air.py
        Path("/etc/NetworkManager/conf.d/bench.conf").write_text(
            "[device-bench]\nmatch-device=except:interface-name:wlan0\nmanaged=0\n"
        )
        run("systemctl reload NetworkManager; ip netns add air")
        self.load_driver()

    def load_driver(self):
        # With channels=1, a radio also keeps hearing the channel on which its link came up.
        run(f"modprobe mac80211_hwsim channels=2 radios={3 + len(_TRANSMITTERS)} && udevadm settle")
        self._phys = {f"wlan{n}": link(f"wlan{n}", "phy80211/name") for n in range(3 + len(_TRANSMITTERS))}
        self.connect()
        run("iw reg set DE")
        eventually(lambda: "country DE" in run("iw reg get"))
        for interface in ("wlan2", *_TRANSMITTERS):
            self.unplug(interface)
        for interface, mhz in _TRANSMITTERS.items():
            in_the_air(
                f"iw {interface} set type monitor; ip link set {interface} up; iw {interface} set freq {mhz}"
            )
        self.watch_the_air()
        assignments = [f"{interface}={mhz}" for interface, mhz in _TRANSMITTERS.items()]
        self._air = subprocess.Popen(["ip", "netns", "exec", "air", "python3", air.__file__, *assignments])

    def connect(self):
        run("ip link set wlan1 up; ip address add 192.0.2.2/24 dev wlan1; ip route add default dev wlan1")

    def watch_the_air(self):
        run("ip link set hwsim0 up")
        threading.Thread(target=self._watch, args=[packet_socket("hwsim0")], daemon=True).start()

    def unload_driver(self):
        self._air.kill()
        self._air.wait()
        eventually(lambda: attempt("modprobe -r mac80211_hwsim mac80211 cfg80211").returncode == 0)

    def unplug(self, interface):
        run(f"iw phy {self._phys[interface]} set netns name air")

    def plug_in(self, interface):
        """Like a real adapter, it comes with no memory of monitor mode."""
        in_the_air(
            f'iw {interface} set type managed; ip link set {interface} alias ""; '
            f"iw phy {self._phys[interface]} set netns 1"
        )

    def set_deaf(self, interface, deaf):
        """A radio hears only those in its own group, and reports no error."""
        Path(f"/sys/kernel/debug/ieee80211/{self._phys[interface]}/hwsim/group").write_text(
            "2" if deaf else "1"
        )

    def scan_with_the_spare(self):
        in_the_air("ip link set wlan2 up; iw wlan2 scan freq 2412 2437 2462; ip link set wlan2 down")

    def _watch(self, medium):
        """hwsim0 shows every frame that any virtual radio sends."""
        with medium, suppress(OSError):
            while frame := medium.recv(4096):
                sender = frame[struct.unpack_from("<2xH", frame)[0] + 10 :][:6]
                if not sender.startswith(air.PREFIX):
                    self.strange_frames.append(sender.hex(":"))
