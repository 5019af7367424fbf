"""Goes back to the version that ran before the last upgrade. A second rollback undoes the first."""

import argparse

import services
import versions
from process import InstallError, run_as_root, say
from switch import switch_to


def roll_back() -> None:
    if not (previous := versions.previous()):
        raise InstallError("there is no earlier version here; check one out, and run its systemd/install")
    remarks = switch_to(previous, services.in_use(), returning=True)
    say(f"sniffd {previous.name} is back.\n{remarks}".strip())


if __name__ == "__main__":
    argparse.ArgumentParser("sudo systemd/rollback", description=__doc__).parse_args()
    run_as_root("rollback", roll_back)
