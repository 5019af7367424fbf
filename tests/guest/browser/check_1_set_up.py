import re
import ssl
from hashlib import sha256

import guest
from phone import become_the_owner, fetch, printed, visit

from tests.support.browser import await_text, click, submit
from tests.support.owner import NAME, PASSWORD
from tests.support.program import eventually


def site_files():
    return guest.run("sha256sum /etc/sniffd/*")


def test_the_installer_ends_with_an_address_a_qr_code_and_a_code(sensor):
    print(sensor)
    assert "open to the network" in sensor
    assert re.search(rf"[█▀]{{20}}\nOpen +https://{guest.ADDRESS}:9802/\nCode ", sensor)
    served = ssl.get_server_certificate(("127.0.0.1", int(guest.PORTS[9802])))
    assert sensor.endswith(sha256(ssl.PEM_cert_to_DER_cert(served)).digest().hex(" ").upper())


def test_a_phone_goes_from_the_code_to_a_named_room_with_a_limit_and_a_head_count(sensor, phone):
    before = site_files()
    become_the_owner(phone, sensor)
    submit(phone, "[data-step=room]", {"room.name": "Reading room", "room.capacity": "24"})
    submit(phone, "[data-step=place]", {"place": "public"})
    await_text(phone, "#checkup", "The last probe request came")
    click(phone, "[data-step=health] [value=next]")
    submit(phone, "#head-count", {"people": "5"})
    await_text(phone, "#outcome", "Saved: 5 people")
    click(phone, "[data-step=head-count] [value=next]")
    # Virtual radios report one strength, from which no head count can tell a limit. So it is moved by hand.
    await_text(phone, "#limit-now", "in range now")
    click(phone, "#limit-nearer")
    await_text(phone, "#limit-outcome", "moved nearer")
    click(phone, "[data-step=limit] [value=next]")
    await_text(phone, "h1", "Reading room")
    assert site_files() == before


def test_it_all_survives_a_reboot(sensor, phone):
    phone.get("about:blank")
    guest.reboot()
    visit(phone, printed("Open", sensor))
    await_text(phone, "h1", "Reading room")  # still signed in
    phone.delete_all_cookies()
    visit(phone, printed("Open", sensor))
    submit(phone, "#with-password", {"name": NAME, "password": PASSWORD})
    await_text(phone, "#entries", "5 people")
    eventually(lambda: (fetch(phone, "status.json?brief")["latest"] or {}).get("devices"), 180)
    status = fetch(phone, "status.json?brief")
    assert (status["room"]["name"], status["room"]["capacity"]) == ("Reading room", 24)
    assert status["min_rssi_dbm"] == -70
    assert "sniff-wlan0" in guest.run("ls /sys/class/net").split()


def test_without_the_memory_controller_the_service_locks_its_memory(sensor):
    status = guest.run("cat /proc/$(systemctl show --value -p MainPID sniffd)/status")
    assert int(re.search(r"VmLck:\s+(\d+)", status)[1]) > 50 << 10


def test_a_restore_brings_the_room_back_and_the_same_process_counts_on(sensor, phone):
    process = guest.run("systemctl show --value -p MainPID sniffd")
    guest.run("sniffd backup /root/room.zip")
    visit(phone, printed("Open", sensor) + "settings")
    submit(phone, "#room", {"room.name": "A slip"})
    await_text(phone, "#room .outcome", "Saved")
    guest.run("sniffd restore /root/room.zip")
    eventually(lambda: guest.run("systemctl show --value -p StatusText sniffd") == "counting", 180)
    visit(phone, printed("Open", sensor))
    await_text(phone, "h1", "Reading room")
    await_text(phone, "#entries", "5 people")
    assert guest.run("systemctl show --value -p MainPID sniffd") == process
    assert guest.run("find /var/lib/sniffd ! -user sniffd") == ""
