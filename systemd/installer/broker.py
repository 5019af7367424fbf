"""A hub's broker: a Mosquitto with a unit and settings of its own, beside any that the machine runs."""

from pathlib import Path

from broker_accounts import give_it_accounts
from process import InstallError, apt_install, run, say, succeeds
from site_files import BROKER_CONF, replace_file
from versions import VERSIONS

_PROGRAM = Path("/usr/sbin/mosquitto")
_UNIT = Path("/usr/local/lib/systemd/system/sniffd-broker.service")
_ADDED = VERSIONS / "added-mosquitto"  # systemd/uninstall looks for it


def prepare(offline: bool) -> None:
    """Gets Mosquitto if it is missing, and gives it its first accounts."""
    if not _PROGRAM.exists():
        if offline:
            raise InstallError(
                "a hub needs Mosquitto, which no wheel holds; install Debian's package mosquitto, "
                "and run this again"
            )
        _add_mosquitto()
    if give_it_accounts() and succeeds("systemctl", "is-active", _UNIT.name):
        run("systemctl", "restart", _UNIT.name)  # before the hub, which needs its new account


def start() -> None:
    """One that runs is restarted only for a changed unit, and one that was turned off stays off."""
    if _UNIT.exists() and not succeeds("systemctl", "is-enabled", _UNIT.name):
        return
    unit = (Path(__file__).parents[1] / _UNIT.name).read_bytes()
    is_changed = not _UNIT.exists() or _UNIT.read_bytes() != unit
    replace_file(_UNIT, unit)
    run("systemctl", "enable", _UNIT.name)
    if not succeeds("systemctl", "restart" if is_changed else "start", _UNIT.name):
        raise InstallError(
            f"the broker did not start; `journalctl -u {_UNIT.stem}` says why, and {BROKER_CONF} has its port"
        )


def forget_changes() -> None:
    """An earlier hub needs the shared account, which a later one may have withdrawn."""
    succeeds("systemctl", "try-restart", _UNIT.name)


def _add_mosquitto() -> None:
    say("Installing Mosquitto")
    had_settings = Path("/etc/mosquitto").exists()
    apt_install("mosquitto", "check the network")
    # The package starts a broker that takes anyone on this machine, and nobody has asked for that one.
    run("systemctl", "disable", "--now", "mosquitto")
    if not had_settings:
        _ADDED.touch()
