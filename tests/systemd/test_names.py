"""Which names the installer gives, over several runs. The guests show that udev follows them."""

import runpy

import pytest

from sniffd.capture.radio import names
from tests.capture.radio.test_adapters import adapter
from tests.support.program import ROOT

INSTALLER = ROOT / "systemd/installer"
UPLINK = adapter(0, up=True, uplink=True)


@pytest.fixture
def give_names(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(INSTALLER)
    monkeypatch.setattr(names, "LINK_FOLDER", tmp_path)
    plan_names = runpy.run_path(INSTALLER / "adapters.py")["plan_names"]

    def give(listening, present):
        plan = plan_names([each.address for each in listening], present)
        for path in tmp_path.iterdir():
            path.unlink()
        for address, name in plan.items():
            names.link_file(address).write_text(names.link_text(address, name))
        return {int(address[-1]): name for address, name in names.given_names().items()}

    return give


def test_the_uplink_keeps_its_name_even_if_that_is_the_second(give_names):
    first, second = adapter(0), adapter(1, up=True, uplink=True)
    assert give_names([first], [first, second]) == {0: "sniff-wlan0", 1: "wlan1"}


def test_a_name_that_holds_already_is_left_alone(give_names):
    by_address = adapter(1, name="wlx020000000001")
    assert give_names([by_address], [UPLINK, by_address]) == {}


def test_names_outlast_a_run_while_the_adapter_is_unplugged_and_the_uplink_is_down(give_names):
    given = give_names([adapter(1)], [UPLINK, adapter(1)])
    assert give_names([adapter(1)], [adapter(0)]) == given == {0: "wlan0", 1: "sniff-wlan1"}


def test_a_second_adapter_gets_a_name_of_its_own_and_a_replaced_one_loses_its(give_names):
    give_names([adapter(1)], [adapter(1)])
    both = [adapter(1, name="sniff-wlan1"), adapter(2, name="wlan1")]
    assert give_names(both, both) == {1: "sniff-wlan1", 2: "sniff-wlan0"}
    assert give_names(both[1:], both) == {2: "sniff-wlan0"}
