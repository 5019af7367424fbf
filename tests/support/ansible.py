"""Runs the shipped playbooks."""

import os
import re
import subprocess
import sys

from tests.support.program import ROOT


def play(name, folder, inventory, project=ROOT, **variables):
    (folder / "inventory.ini").write_text(inventory)
    command = [sys.executable, "-m", "ansible.cli.playbook", "-i", folder / "inventory.ini"]
    own = {"ANSIBLE_HOME": str(folder), "LC_ALL": "C.UTF-8", "PYTHONPATH": str(ROOT)}
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(
        [*command, project / f"playbooks/{name}.yml"], env=os.environ | own | variables, **options
    )


def changes(done):
    """By machine, for those that the playbook reached."""
    return {
        host: int(count) for host, count in re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+)", done.stdout)
    }
