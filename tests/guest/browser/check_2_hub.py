import guest
import pytest
from phone import become_the_owner, printed, visit

from tests.support.browser import await_text, submit, texts

HUB = f"https://{guest.ADDRESS}:9803/"
pytestmark = pytest.mark.usefixtures("sensor")


def unit(name, *properties):
    return guest.run("\n".join(f"systemctl show --value -p {each} {name}" for each in properties)).split()


def await_the_rooms_count(phone):
    visit(phone, HUB + "hub")
    await_text(phone, "[data-room] h2", "Reading room")
    await_text(phone, "#sensors", "Counted.")
    phone.get("about:blank")


def test_without_a_network_a_missing_mosquitto_is_named_and_nothing_is_changed():
    guest.run("dpkg --purge mosquitto")
    before = guest.run("ls /etc/sniffd")
    assert "a hub needs Mosquitto" in guest.run("systemd/install --hub --wheels /srv/wheels", status=1)
    assert guest.run("ls /etc/sniffd") == before


def test_a_sensor_joins_a_new_hub_by_a_code(sensor, phone):
    output = guest.run(f"{guest.INSTALL} --hub")
    print(output)
    assert printed("Open", output) == HUB
    assert unit("mosquitto", "ActiveState", "UnitFileState") == ["inactive", "disabled"]
    become_the_owner(phone, output)
    submit(phone, "[data-step=room]", {})
    submit(phone, "#add", {})
    await_text(phone, ".join-code", "-")
    code = "".join(texts(phone, ".join-code")[0].split())
    visit(phone, printed("Open", sensor) + "hub")
    submit(phone, "#join", {"code": code})
    await_text(phone, "#connection", "Connected, and sending")
    await_the_rooms_count(phone)


def test_the_hub_counts_again_after_a_reboot(phone):
    guest.reboot()
    await_the_rooms_count(phone)


def test_the_broker_refuses_a_client_without_its_password():
    # CONNECT, for MQTT 3.1.1. The last byte of the answer is 5, "not authorized".
    connect = """import socket, ssl
context = ssl.create_default_context(cafile="/etc/sniffd/broker-cert.pem")
link = context.wrap_socket(socket.create_connection(("127.0.0.1", 8883)), server_hostname="127.0.0.1")
link.send(bytes.fromhex("100d00044d5154540402003c000178"))
print(link.recv(4)[-1])"""
    assert guest.run(f"python3 -c '{connect}'") == "5"


def test_uninstalling_removes_the_broker_that_was_added():
    guest.run("systemd/uninstall --purge")
    assert (
        guest.run("find /etc /opt /usr/local /var/lib /usr/sbin -name '*sniffd*' -o -name mosquitto -type f")
        == ""
    )


def test_a_mosquitto_that_the_machine_runs_is_left_alone():
    guest.run("""
        apt-get install --yes mosquitto
        echo listener 8883 >/etc/mosquitto/conf.d/own.conf
        systemctl restart mosquitto
        ln -s /srv/dependencies /opt/sniffd
    """)
    before = unit("mosquitto", "MainPID", "UnitFileState")
    assert "broker on port 8884" in guest.run(f"{guest.INSTALL} --hub")
    assert unit("sniffd-broker", "ActiveState") == unit("sniffd-fuse", "ActiveState") == ["active"]
    assert unit("sniffd", "ActiveState", "UnitFileState") == ["inactive", "disabled"]
    guest.run("systemd/uninstall")
    assert unit("mosquitto", "MainPID", "UnitFileState") == before
