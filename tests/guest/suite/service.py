"""The installed service, seen from outside."""

import re
import ssl
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

from shell import eventually, run

SETTINGS, TOKEN = Path("/etc/sniffd/sniffd.toml"), Path("/etc/sniffd/token")
# The guest has no network. It has the build backend, and to pip this 0 means "do not isolate".
INSTALL = "PIP_NO_BUILD_ISOLATION=0 PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/wheels systemd/install"
WINDOW_SECONDS, INTERVAL_SECONDS = 8, 2
PHONES = 7


def change_setting(key, value):
    text, changes = re.subn(rf"(?m)^#?{key} = .*$", f"{key} = {value}", SETTINGS.read_text(), count=1)
    assert changes
    SETTINGS.write_text(text)


def unit(name, of="sniffd"):
    return run(f"systemctl show --value --property {name} {of}")


def journal():
    return run("journalctl --sync; journalctl --unit sniffd --output cat")


def _connection():
    if certificate := re.search(r'(?m)^cert_file = "(.+)"', SETTINGS.read_text()):
        context = ssl.create_default_context(cafile=certificate[1])
        return HTTPSConnection("127.0.0.1", 9802, timeout=60, context=context)
    return HTTPConnection("127.0.0.1", 9802, timeout=60)


def get(path, with_token=True):
    """(status, text), or (0, "") while nothing listens."""
    headers = {"Authorization": f"Bearer {TOKEN.read_text().strip()}"} if with_token else {}
    try:
        with closing(_connection()) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
    except OSError:
        return 0, ""


def metrics():
    lines = [line.rpartition(" ") for line in get("/metrics")[1].splitlines() if line[0] != "#"]
    return {series.removeprefix("sniffd_"): float(value) for series, _, value in lines}


def faults():
    found = {
        re.fullmatch(r'radio_faults_total\{fault="(\w+)"}', series): n for series, n in metrics().items()
    }
    return {match[1]: total for match, total in found.items() if match}


def new_faults(before):
    return {fault: total - before[fault] for fault, total in faults().items() if total != before[fault]}


def await_metrics(condition):
    return eventually(lambda: (now := metrics()) and condition(now) and now)


def await_count(phones=PHONES):
    """Waits for a count of exactly so many addresses, in a window that begins after this call."""
    due = time.time() + WINDOW_SECONDS + INTERVAL_SECONDS
    return await_metrics(
        lambda now: now["last_estimate_timestamp_seconds"] > due and now.get("window_addresses") == phones
    )


def await_outage(reason):
    eventually(lambda: (answer := get("/healthz"))[0] == 503 and reason in answer[1])
    now = metrics()
    assert now["capture_up"] == 0
    assert "devices" not in now


def await_restart(former_pid):
    eventually(lambda: unit("MainPID") not in ("0", former_pid) and unit("ActiveState") == "active")
