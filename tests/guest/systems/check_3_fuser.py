from pathlib import Path

import kept
import pytest
import service
from installed import RELEASED, VERSION, await_people, changed_source
from shell import attempt, eventually, run

pytestmark = pytest.mark.usefixtures("stays_online", "site")

# It names the sensor's history, so the two services share a file.
FUSER_SETTINGS = f"""
[history]
file = "{kept.HISTORY}"
[http]
listen = "127.0.0.1:9803"
[window]
interval_seconds = 2
[mqtt]
host = "127.0.0.1"
[fusion]
secret_file = "/etc/sniffd/site-secret"
rooms = ["lab"]
"""


def fuser_counts():
    return (
        'sniffd_devices{room="lab"}' in attempt("busybox wget -q -O - http://127.0.0.1:9803/metrics").stdout
    )


def test_the_fuser_runs_as_a_service_without_any_capability():
    run("systemctl start mosquitto")
    run("head -c 32 /dev/urandom | base64 | install -m 640 -g sniffd /dev/stdin /etc/sniffd/site-secret")
    Path("/etc/sniffd/fuser.toml").write_text(FUSER_SETTINGS)
    for key, value in (("host", "127.0.0.1"), ("secret_file", "/etc/sniffd/site-secret"), ("room", "lab")):
        service.change_setting(key, f'"{value}"')
    run("systemctl restart sniffd; systemctl enable --now sniffd-fuse")
    eventually(fuser_counts)
    status = Path("/proc", service.unit("MainPID", of="sniffd-fuse"), "status").read_text()
    assert "CapBnd:\t0000000000000000" in status
    assert "Uid:\t0\t" not in status


def test_a_rollback_and_the_way_forward_take_the_histories_of_both_services(site):
    def count_heads(version):
        await_people(version)
        eventually(fuser_counts)
        site.count_heads()
        lab.count_heads()

    lab = kept.KeptRoom(9803, "lab")
    count_heads(VERSION)
    run("systemd/rollback")
    with site.gone_back(), lab.gone_back():
        count_heads(RELEASED)
    run("systemd/rollback")
    # One service may have started while the other migrated the file, and tries again each minute.
    service.await_metrics(lambda now: now["history_up"])
    count_heads(VERSION)


def test_an_upgrade_restarts_the_fuser_too(tmp_path):
    eventually(lambda: service.unit("StatusText", of="sniffd-fuse") == "counting")
    pid = service.unit("MainPID", of="sniffd-fuse")
    output = run(f"cd {changed_source(tmp_path, 'sniffd/__init__.py', '# later')} && {service.INSTALL}")
    assert "Code " not in output
    assert service.unit("MainPID", of="sniffd-fuse") != pid
    eventually(fuser_counts)


def test_a_machine_that_only_fuses_gets_no_sniffer():
    run("systemctl disable --now sniffd")
    eventually(lambda: service.unit("StatusText", of="sniffd-fuse") != "counting")
    settings = Path("/etc/sniffd/fuser.toml").read_text()
    assert "`sudo systemd/install --hub --set-up`" in run(service.INSTALL)
    assert Path("/etc/sniffd/fuser.toml").read_text() == settings
    assert (service.unit("UnitFileState"), service.unit("ActiveState")) == ("disabled", "inactive")
    assert service.unit("ActiveState", of="sniffd-fuse") == "active"
