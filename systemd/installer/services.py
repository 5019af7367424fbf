"""The sensor's and the hub's services, as systemd sees them."""

import time
from collections.abc import Collection

from process import InstallError, run, succeeds
from site_files import HUB, SENSOR

# Every version puts these in its unit's status line.
_COUNTING, _STARTING, _BEFORE_FIRST_TICK = "counting", "capture is starting", "waiting for the first estimate"
_STEADY_SECONDS, _COUNT_SECONDS, _LONGEST_INTERVAL_SECONDS = 10, 120, 3600


def in_use() -> list[str]:
    return [
        name
        for name in (SENSOR.service, HUB.service)
        if succeeds("systemctl", "is-enabled", name) or succeeds("systemctl", "is-active", name)
    ]


def is_counting(name: str) -> bool:
    state = _state(name)
    return state["ActiveState"] == "active" and state["StatusText"] == _COUNTING


def reload_configuration() -> None:
    run("systemctl", "daemon-reload")
    succeeds("udevadm", "control", "--reload")  # a container has no udev
    if succeeds("systemctl", "is-active", "NetworkManager"):
        run("systemctl", "reload", "NetworkManager")


def restart(names: Collection[str], must_count: Collection[str]) -> None:
    """Returns when each has stayed up, and those in `must_count` have a count."""
    started = {}
    for name in names:
        if not succeeds("systemctl", "restart", name):
            raise InstallError(f"{name} did not start; `journalctl -u {name}` says why")
        started[name] = _state(name)["InvocationID"], time.monotonic()
    for name, (invocation, started_at) in started.items():
        _await_health(name, invocation, started_at, name in must_count)


def _await_health(name: str, invocation: str, started_at: float, must_count: bool) -> None:
    while True:
        state, age = _state(name), time.monotonic() - started_at
        if (state["ActiveState"], state["InvocationID"]) != ("active", invocation):
            raise InstallError(f"{name} stopped soon after its start; `journalctl -u {name}` says why")
        status = state["StatusText"]
        waiting = _BEFORE_FIRST_TICK in status and age < _LONGEST_INTERVAL_SECONDS + _COUNT_SECONDS
        waiting |= _STARTING in status and age < _COUNT_SECONDS
        if age >= _STEADY_SECONDS and not waiting:
            if status == _COUNTING or not must_count:
                return
            if age >= _COUNT_SECONDS:
                raise InstallError(f"{name} counted before, and now does not: {status}")
        time.sleep(1)


def _state(name: str) -> dict[str, str]:
    shown = run("systemctl", "show", "--property=ActiveState,InvocationID,StatusText", name)
    return dict(line.split("=", 1) for line in shown.splitlines())
