import typer

from sniffd.cli.installed import Hub, installed_config
from sniffd.cli.options import Config, Interface, Listen
from sniffd.settings.state import INSTALLED_HUB


def doctor(
    config: Config = None, interface: Interface = None, listen: Listen = None, hub: Hub = False
) -> None:
    """Check this machine: a sensor and its adapters, or a hub.

    Without --config it reads the installed settings, if there are any. A running daemon is not disturbed.
    """
    from sniffd.cli.doctor.checkup import check_up

    config, problems = installed_config(config, hub), 0
    flags = {"capture.interface": interface, "http.listen": listen}
    for finding in check_up(config, flags, is_hub=hub or config == INSTALLED_HUB):
        print(finding, flush=True)
        problems += finding.level == "PROBLEM"
    print(f"\nProblems to fix: {problems}." if problems else "\nThis machine can count.")
    raise typer.Exit(1 if problems else 0)
