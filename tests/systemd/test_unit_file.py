import re
import subprocess

from tests.support.program import ROOT, needs

UNIT = ROOT / "systemd/sniffd.service"
pytestmark = needs("systemd-analyze")


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_exposure_is_low():
    report = analyze("security", "--offline=true", UNIT)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


def test_systemd_understands_every_line(tmp_path):
    runnable = tmp_path / UNIT.name
    runnable.write_text(UNIT.read_text().replace("/opt/sniffd/bin/sniffd", "/bin/true"))
    assert UNIT.name not in analyze("verify", "--recursive-errors=no", runnable)
