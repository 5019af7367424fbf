"""Installs this folder's sniffd as a service, or upgrades it and keeps the settings."""

import argparse
from functools import partial
from pathlib import Path

import services
import versions
from process import InstallError, run, run_as_root, say
from site_files import FUSER_SETTINGS
from switch import switch_to

_HERE = Path(__file__).resolve().parent


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("sudo systemd/install", description=__doc__)
    parser.add_argument("--interface", metavar="NAME_OR_ADDRESS[,...]", default="", help="the adapters")
    parser.add_argument("--listen", metavar="HOST:PORT", default="", help="where the metrics are served")
    parser.add_argument("--wheels", metavar="FOLDER", type=Path, help="use these wheels, and no network")
    parser.add_argument("--no-sniffer", action="store_true", help="for a machine that only runs the fuser")
    options = parser.parse_args()
    if options.no_sniffer and (options.interface or options.listen):
        parser.error(f"--interface and --listen are the sniffer's; the fuser's go in {FUSER_SETTINGS}")
    return options


def install(options: argparse.Namespace) -> None:
    if options.wheels and not options.wheels.is_dir():
        raise InstallError(f"--wheels {options.wheels} is no folder; name one that systemd/fetch-wheels made")
    version = versions.build(_HERE.parents[1], options.wheels and options.wheels.resolve())
    run("systemd-sysusers", "--inline", 'u sniffd - "sniffd"')
    in_use = services.in_use()
    only_fuses = in_use == [services.FUSER] and not (options.interface or options.listen)
    if options.no_sniffer or only_fuses:
        FUSER_SETTINGS.parent.mkdir(exist_ok=True)
        switch_to(version, in_use)
        summary = f"The fuser reads {FUSER_SETTINGS}; `sudo systemctl enable --now sniffd-fuse` turns it on."
    else:
        configure = partial(run, version / "bin/python", "-B", _HERE / "configure.py")
        names = list(dict.fromkeys([services.SNIFFER, *in_use]))
        summary = switch_to(version, names, partial(configure, options.interface, options.listen))
        run("systemctl", "enable", services.SNIFFER)
    say(f"\n{summary}")
    if previous := versions.previous():
        say(f"\n`sudo systemd/rollback` goes back to sniffd {previous.name}.")


if __name__ == "__main__":
    run_as_root("install", partial(install, read_options()))
