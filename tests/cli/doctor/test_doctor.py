import socket
import subprocess

from sniffd import __version__
from tests.support.frames import probe_frame
from tests.support.live_daemon import await_metric, probes
from tests.support.program import SNIFFD, eventually, sniffd
from tests.support.tap import BEACON


def doctor_hearing(tap, frames, *arguments):
    command = [*SNIFFD, "doctor", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as doctor:
        eventually(lambda: tap.send(*frames) or doctor.poll() is not None)
        return doctor.returncode, doctor.stdout.read()


def test_a_working_adapter_passes_beside_a_running_daemon(tap, settings_file, start_live):
    daemon = start_live()
    listen = f"127.0.0.1:{daemon.port}"
    status, report = doctor_hearing(tap, [BEACON, *probes(1)], "--config", settings_file, "--listen", listen)
    assert status == 0, report
    for words in (f"sniffd {__version__}", f"sniffd is running on {listen}", "mon0 hears", "can count"):
        assert words in report
    assert daemon.metrics()["sniffd_probe_requests_total"] > 0
    assert "warning" not in daemon.log


def test_it_gives_the_warnings_of_what_it_hears_and_of_the_daemon(tap, settings_file, start_live):
    daemon, unread = start_live(), probe_frame(rssi=0).data
    tap.send(unread)
    await_metric(daemon, 'estimate_warning{reason="no_signal"}', 1)
    _, report = doctor_hearing(
        tap, [unread], "--config", settings_file, "--listen", f"127.0.0.1:{daemon.port}"
    )
    for where in ("on mon0", "in the running sniffd"):
        assert f"warning  {where}, the frames have no signal strength" in report


def test_each_problem_comes_with_its_fix(tap, settings_file):
    with socket.create_server(("127.0.0.1", 9802)):
        status, report = doctor_hearing(tap, [], "--config", settings_file)
    assert status == 1
    lines = report.splitlines()
    problems = {line: lines[number + 1] for number, line in enumerate(lines) if line.startswith("PROBLEM")}
    port, silence = problems
    assert "9802" in port and "fix: stop what is using it" in problems[port]
    assert "heard nothing" in silence and "fix: replug it" in problems[silence]
    assert lines[-1] == "Problems to fix: 2."


def test_broken_settings_and_a_missing_adapter_are_both_reported(network, tmp_path):
    (tmp_path / "typo.toml").write_text("[capture]\nchanels = [1]\n")
    done = sniffd("doctor", "--config", tmp_path / "typo.toml")
    assert (done.returncode, done.stderr) == (1, "")
    assert "chanels" in done.stdout
    assert "there is no Wi-Fi adapter" in done.stdout
