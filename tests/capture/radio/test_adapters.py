from dataclasses import replace

import pytest

from sniffd.capture.radio.adapters import STATION, Adapter, Interface, choose_adapter
from sniffd.capture.radio.faults import Fault, RadioError


def adapter(number, driver="ath9k_htc", can_monitor=True, **state):
    address = f"02:00:00:00:00:0{number}"
    idle = Interface(number + 2, f"wlan{number}", address, STATION, False, "", False, False)
    return Adapter(number, address, driver, can_monitor, frozenset(), None, (replace(idle, **state),), True)


BUILT_IN = adapter(0, "brcmfmac", can_monitor=False)
UPLINK, SPARE, SECOND_SPARE = adapter(1, up=True, uplink=True), adapter(2), adapter(3)


def test_the_only_free_adapter_with_monitor_mode_is_picked():
    assert choose_adapter([BUILT_IN, UPLINK, SPARE], None, online=True) is SPARE


@pytest.mark.parametrize("wanted", ["wlan1", UPLINK.address])
def test_the_uplink_is_taken_when_it_is_named(wanted):
    assert choose_adapter([UPLINK, SPARE], wanted, online=True) is UPLINK


def test_the_adapter_in_use_is_kept_when_names_swap_or_another_is_plugged_in():
    for wanted in ("wlan3", None):
        assert choose_adapter([SPARE, SECOND_SPARE], wanted, True, former_address=SPARE.address) is SPARE


@pytest.mark.parametrize(
    "others",
    [[], [UPLINK], [adapter(1, network_manager=True)], [adapter(1, can_monitor=False)]],
    ids=["alone", "uplink", "about to connect", "built in"],
)
def test_a_renamed_adapter_is_found_by_its_old_name_even_if_another_radio_has_that_now(others):
    renamed = adapter(2, name="sniff-wlan1")
    assert choose_adapter([*others, renamed], "wlan1", online=True) is renamed


def test_a_spare_adapter_that_has_taken_over_the_old_name_can_be_named():
    assert choose_adapter([adapter(1, name="sniff-wlan2"), SPARE], "wlan2", online=True) is SPARE


@pytest.mark.parametrize(
    ("adapters", "wanted", "online", "fault", "words"),
    [
        ([], None, True, Fault.MISSING, "there is no Wi-Fi adapter"),
        ([BUILT_IN], None, True, Fault.MISSING, "stock firmware has no monitor mode; plug in a USB"),
        ([BUILT_IN, SPARE], "wlan0", True, Fault.UNSUITABLE, "built-in chip"),
        ([UPLINK], None, True, Fault.MISSING, "wlan1 carries this machine's connection"),
        ([adapter(1, network_manager=True)], None, False, Fault.MISSING, "may be waiting to connect"),
        ([SPARE, SECOND_SPARE], None, True, Fault.UNSUITABLE, "wlan2 and wlan3 could each listen"),
        ([SPARE], SECOND_SPARE.address, True, Fault.MISSING, "no adapter has the address"),
    ],
)
def test_a_refusal_says_why(adapters, wanted, online, fault, words):
    with pytest.raises(RadioError, match=words) as refusal:
        choose_adapter(adapters, wanted, online)
    assert refusal.value.fault is fault
    assert "02:00" not in str(refusal.value)
