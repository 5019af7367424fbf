import re
import subprocess
import sys

import pytest

# A container may not lift the limit, but root can lock past it.
SCRIPT = """
import pathlib, resource, sys
from sniffd.daemon import swap
from sniffd.cli.doctor.swap import check_swap
swap.CONTROLLERS = pathlib.Path(sys.argv[1])
resource.getrlimit = lambda _: (int(sys.argv[2]),) * 2
swap.keep_out_of_swap()
later = bytearray(64 << 20)
print(check_swap(), pathlib.Path("/proc/self/status").read_text())
"""
UNLIMITED = -1


@pytest.mark.parametrize(
    ("controllers", "limit", "is_locked", "words"),
    [
        ("cpuset cpu io memory pids\n", UNLIMITED, False, "ban on swapping holds"),
        ("cpuset cpu io pids\n", UNLIMITED, True, "locks its memory"),
        (None, UNLIMITED, True, "locks its memory"),
        (None, 8 << 20, False, "locks its memory"),
    ],
)
def test_without_the_controller_the_service_locks_its_memory(tmp_path, controllers, limit, is_locked, words):
    if controllers:
        (tmp_path / "controllers").write_text(controllers)
    command = [sys.executable, "-c", SCRIPT, tmp_path / "controllers", str(limit)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    if "locking it failed" in done.stderr:
        pytest.skip("needs the privilege to lock memory")
    assert (int(re.search(r"VmLck:\s+(\d+)", done.stdout)[1]) > 64 << 10) == is_locked
    assert words in done.stdout
