"""The real playbook, on machines that are folders here, with a stand-in for the installer."""

import shutil
import sys
import tarfile

import pytest

from tests.support.ansible import changes, play
from tests.support.program import ROOT

# It is in use from its first run on, and fails on the machine that is called broken.
INSTALLER = """#!/bin/sh
here=$(cd "$(dirname "$0")/../.." && pwd)
[ ! -e "$here/installed" ] || { echo "sniffd is in use already."; exit; }
echo "${here##*/} $*" >>"$here/../calls"
[ "${here##*/}" != broken ] && touch "$here/installed"
"""


@pytest.fixture
def install(tmp_path, copy_of_the_project):
    def install(*sensors):
        inventory = "\n".join(["[sensors]", *sensors, "[hubs]", "hub", "[all:vars]", ""]) + (
            "ansible_connection=local\nansible_become=false\nansible_pipelining=true\n"
            f"ansible_python_interpreter={sys.executable}\nansible_remote_tmp={tmp_path}/tmp\n"
            f"sniffd_folder={tmp_path}/{{{{ inventory_hostname }}}}"
        )
        return play("install", tmp_path, inventory, copy_of_the_project)

    return install


@pytest.fixture
def copy_of_the_project(tmp_path):
    for name in ("LICENSE", "README.md", "pyproject.toml", "sniffd/__pycache__/old.pyc", "systemd/install"):
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(INSTALLER)
        path.chmod(0o755)
    shutil.copytree(ROOT / "playbooks", tmp_path / "project/playbooks")
    return tmp_path / "project"


def test_the_hub_goes_first_a_failure_stops_it_and_a_second_run_changes_nothing(install, tmp_path):
    assert install("door", "broken", "desk").returncode != 0
    calls = ["hub --if-needed --hub", "door --if-needed --sensor", "broken --if-needed --sensor"]
    assert (tmp_path / "calls").read_text().splitlines() == calls
    assert not (tmp_path / "desk").exists()
    with tarfile.open(tmp_path / "hub/source.tar") as source:
        assert "__pycache__" not in str(source.getnames())
    (tmp_path / "project/README.md").touch()
    again = install("door")
    assert (again.returncode, changes(again)) == (0, {"hub": 0, "door": 0})
