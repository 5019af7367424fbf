import network
import pytest
import service
from installed import VERSION, await_people
from network import ADAPTER_MAC, UPLINK_MAC
from shell import eventually, run

pytestmark = pytest.mark.usefixtures("site")


@pytest.mark.parametrize(
    ("order", "udev_is_late"),
    [
        ((UPLINK_MAC, ADAPTER_MAC), False),
        ((ADAPTER_MAC, UPLINK_MAC), False),
        ((ADAPTER_MAC, UPLINK_MAC), True),
    ],
    ids=["uplink first", "adapter first", "both before udev"],
)
def test_the_machine_comes_online_whichever_radio_answers_first(radios, order, udev_is_late):
    radios.boot(order, udev_is_late)
    eventually(lambda: network.names() == ("wlan0", "sniff-wlan1"))
    eventually(network.is_online)
    await_people(VERSION)


def test_settings_that_name_the_old_interface_keep_working(stays_online):
    service.change_setting("interface", '"wlan1"')
    run("systemctl restart sniffd")
    await_people(VERSION)


def test_a_renamed_interface_that_is_deleted_comes_back(stays_online):
    before = service.faults()
    run("iw dev sniff-wlan1 del")
    eventually(lambda: service.new_faults(before))
    await_people(VERSION)
