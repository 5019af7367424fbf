"""Commands and waiting. The suite imports nothing of sniffd, which only the installer may put here."""

import subprocess
import time

PATIENCE_SECONDS = 300  # an emulated processor on a busy host is slow, and no test measures speed


def attempt(command):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, shell=True, timeout=6 * PATIENCE_SECONDS, **options)


def run(command):
    done = attempt(command)
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout.strip()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.5)
    return result
