"""Installs this folder's sniffd as a service, or upgrades it and keeps the settings."""

import argparse
from functools import partial
from pathlib import Path

import broker
import services
import versions
from process import InstallError, run, run_as_root, say
from site_files import BROKER_CONF, HUB, SENSOR, Role
from switch import switch_to

_HERE = Path(__file__).resolve().parent


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("sudo systemd/install", description=__doc__)
    roles = parser.add_mutually_exclusive_group()
    roles.add_argument("--sensor", action="store_true", help="a sensor, also on a machine that is a hub")
    roles.add_argument("--hub", action="store_true", help="a hub for several sensors, with its broker")
    parser.add_argument(
        "--set-up",
        action="store_true",
        help="for a site that exists: open its page to the network with HTTPS, and give a code for it",
    )
    parser.add_argument("--interface", metavar="NAME_OR_ADDRESS[,...]", default="", help="the adapters")
    parser.add_argument("--listen", metavar="HOST:PORT", default="", help="where the page and metrics are")
    parser.add_argument("--wheels", metavar="FOLDER", type=Path, help="use these wheels, and no network")
    parser.add_argument("--no-sniffer", action="store_true", help="only the program, for a hub of your own")
    parser.add_argument(
        "--if-needed", action="store_true", help="do nothing if this version is in use already"
    )
    options = parser.parse_args()
    if options.hub and options.interface:
        parser.error("--interface is a sensor's; to make the hub one too, run this again without --hub")
    if options.no_sniffer and not options.hub and (options.interface or options.listen or options.set_up):
        parser.error("--no-sniffer changes no settings; for the hub's, use --hub")
    return options


def install(options: argparse.Namespace) -> None:
    if options.wheels and not options.wheels.is_dir():
        raise InstallError(f"--wheels {options.wheels} is no folder; name one that systemd/fetch-wheels made")
    version = versions.build(_HERE.parents[1], options.wheels and options.wheels.resolve())
    run("systemd-sysusers", "--inline", 'u sniffd - "sniffd"')
    in_use = services.in_use()
    if (role := _chosen_role(options, in_use)) is None:
        HUB.settings.parent.mkdir(exist_ok=True)
        switch_to(version, in_use)
        say(f"\nThe hub reads {HUB.settings}; `sudo systemctl enable --now sniffd-fuse` turns it on.")
        _offer_rollback()
        return
    if options.if_needed and version == versions.current() and role.service in in_use:
        say(f"sniffd {version.name} is in use already.")
        return
    set_up = options.set_up or not role.settings.exists()
    names = [each.service for each in (SENSOR, HUB) if each == role or each.service in in_use]
    summary = switch_to(version, names, partial(_configure, version, role, names, options, set_up))
    run("systemctl", "enable", role.service)
    if HUB.service in names and BROKER_CONF.exists():
        broker.start()
    say(f"\n{summary}")
    _offer_rollback()
    say(f"\n{_way_to_the_page(version, role, set_up)}")


def _chosen_role(options: argparse.Namespace, in_use: list[str]) -> Role | None:
    """None if only the program is to be installed."""
    if options.hub:
        return HUB
    if options.sensor:
        return SENSOR
    if options.no_sniffer:
        return None
    was_only_a_hub = not in_use and BROKER_CONF.exists() and not SENSOR.settings.exists()
    if (in_use == [HUB.service] or was_only_a_hub) and not (options.interface or options.listen):
        # A unit of the site's own may read other settings.
        return HUB if HUB.settings.exists() else None
    return SENSOR


def _configure(version: Path, role: Role, names: list[str], options: argparse.Namespace, set_up: bool) -> str:
    flags = [f"--interface={options.interface}", f"--listen={options.listen}", *["--set-up"] * set_up]
    summary = run(version / "bin/python", "-B", _HERE / "configure.py", role.service, *flags)
    if HUB.service in names and BROKER_CONF.exists():
        broker.prepare(offline=bool(options.wheels))
    return summary


def _offer_rollback() -> None:
    if previous := versions.previous():
        say(f"\n`sudo systemd/rollback` goes back to sniffd {previous.name}.")


def _way_to_the_page(version: Path, role: Role, set_up: bool) -> str:
    hub = " --hub" * (role == HUB)
    if role.accounts.exists():
        return f"Sign in on the page as before. `sudo sniffd code{hub}` gives its address, and a way back in."
    if set_up or role.certificate.exists():
        return run(version / "bin/sniffd", "code", "--config", role.settings)
    return (
        f"For settings on the page, run `sudo systemd/install{hub} --set-up`: it opens the page with HTTPS."
    )


if __name__ == "__main__":
    run_as_root("install", partial(install, read_options()))
