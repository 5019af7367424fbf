import typer

from sniffd.cli.installed import installed_config
from sniffd.cli.options import Config, Interface, Listen


def doctor(config: Config = None, interface: Interface = None, listen: Listen = None) -> None:
    """Check this machine and its adapters.

    Without --config it reads the installed settings, if there are any. A running daemon is not disturbed.
    """
    from sniffd.doctor.checkup import check_up

    problems = 0
    for finding in check_up(
        installed_config(config), {"capture.interface": interface, "http.listen": listen}
    ):
        print(finding, flush=True)
        problems += finding.level == "PROBLEM"
    print(f"\nProblems to fix: {problems}." if problems else "\nThis machine can count.")
    raise typer.Exit(1 if problems else 0)
