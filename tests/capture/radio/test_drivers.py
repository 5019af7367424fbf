"""Drivers that are not built on mac80211. Every virtual radio is, so these are simulated."""

import errno
from dataclasses import replace

import pytest

from sniffd.capture.radio import managed
from sniffd.capture.radio.adapters import MONITOR, STATION, Adapter, Interface
from sniffd.capture.radio.channel_allocation import ChannelAllocator
from sniffd.capture.radio.drivers import builds_on_mac80211
from sniffd.capture.radio.faults import RadioError
from sniffd.capture.radio.health import RadioHealth
from sniffd.capture.radio.remedies import Remedies, Remedy

ADDRESS = "02:00:00:00:00:16"


class Kernel:
    """Stands in for Netlink, with one adapter."""

    def __init__(self, mac80211, refuses_monitor=False):
        self.mac80211, self.refuses_monitor, self.added = mac80211, refuses_monitor, 0
        self.links = {3: Interface(3, "wlan1", ADDRESS, STATION, False, "", False, False)}

    def adapters(self):
        return [Adapter(0, ADDRESS, "", True, frozenset([2412]), None, self.interfaces(0), self.mac80211)]

    def interfaces(self, _phy):
        return tuple(self.links.values())

    def add_monitor(self, _phy, name):
        self.added += 1
        self.links[4] = Interface(4, name, ADDRESS, MONITOR, False, "", False, False)
        return 4

    def delete(self, index):
        del self.links[index]

    def set_type(self, index, kind):
        if self.refuses_monitor:
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")
        self.links[index] = replace(self.links[index], type=kind)

    def set_up(self, index, up):
        self.links[index] = replace(self.links[index], up=up)

    def set_alias(self, index, alias):
        self.links[index] = replace(self.links[index], alias=alias)

    online = tune = stop_wifi_direct = close = lambda *_: True


@pytest.fixture
def radio_on(monkeypatch):
    radio = managed.ManagedRadio(0, ADDRESS, [2412], ChannelAllocator(), RadioHealth(1, [2412]))
    yield lambda kernel: monkeypatch.setattr(managed, "Netlink", lambda: kernel) or radio
    radio.restore()


@pytest.mark.parametrize("mac80211", [True, False])
def test_a_deaf_adapter_gets_a_second_interface_only_on_mac80211(radio_on, monkeypatch, mac80211):
    monkeypatch.setattr(Remedies, "due", lambda *_: Remedy.OTHER_ROUTE)
    radio = radio_on(kernel := Kernel(mac80211))
    radio.open()
    assert radio.revive() is (Remedy.OTHER_ROUTE if mac80211 else Remedy.SET_UP_AGAIN)
    radio.open()
    assert (kernel.added, radio.name) == ((1, "sniffd0") if mac80211 else (0, "wlan1"))


def test_no_interface_is_added_when_such_a_driver_refuses_monitor_mode(radio_on):
    kernel = Kernel(mac80211=False, refuses_monitor=True)
    with pytest.raises(OSError, match="not supported"):
        radio_on(kernel).open()
    assert kernel.added == 0


def test_a_deleted_interface_of_such_a_driver_is_not_recreated(radio_on):
    kernel = Kernel(mac80211=False)
    kernel.delete(3)
    with pytest.raises(RadioError, match="replug"):
        radio_on(kernel).open()
    assert kernel.added == 0


@pytest.mark.parametrize(
    ("module", "expected"), [("ath9k_htc", True), ("rtw88_8822bu", True), ("88XXau", False), ("none", False)]
)
def test_the_kind_of_driver_follows_from_the_modules_that_it_uses(tmp_path, module, expected):
    for used, user in (
        ("cfg80211", "mac80211"),
        ("cfg80211", "88XXau"),
        ("mac80211", "ath9k_htc"),
        ("mac80211", "rtw88_usb"),
        ("rtw88_usb", "rtw88_8822bu"),
    ):
        (tmp_path / used / "holders" / user).mkdir(parents=True)
    (tmp_path / "module").symlink_to(module)
    assert builds_on_mac80211(tmp_path / "module") is expected
