import re
import subprocess

import pytest

from tests.support.program import ROOT, needs

SNIFFER, FUSER = ROOT / "systemd/sniffd.service", ROOT / "systemd/sniffd-fuse.service"
BROKER = ROOT / "systemd/sniffd-broker.service"
each_unit = pytest.mark.parametrize("unit", [SNIFFER, FUSER, BROKER], ids=lambda unit: unit.name)
pytestmark = needs("systemd-analyze")


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@each_unit
def test_the_exposure_is_low(unit):
    report = analyze("security", "--offline=true", unit)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


@each_unit
def test_systemd_understands_every_line(tmp_path, unit):
    runnable = tmp_path / unit.name
    runnable.write_text(re.sub(r"(?m)^ExecStart=\S+", "ExecStart=/bin/true", unit.read_text()))
    assert unit.name not in analyze("verify", "--recursive-errors=no", runnable)


def test_the_fuser_is_confined_like_the_sniffer_but_for_the_radio():
    sniffer, fuser = (set(re.findall(r"(?m)^(\w+)=(.*)", unit.read_text())) for unit in (SNIFFER, FUSER))
    assert {key for key, _ in sniffer ^ fuser} == {
        *("Description", "ExecStart", "SyslogIdentifier"),
        *("AmbientCapabilities", "CapabilityBoundingSet", "RestrictAddressFamilies"),
    }
    assert {("CapabilityBoundingSet", ""), ("StateDirectory", "sniffd")} <= fuser
