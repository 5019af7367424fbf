"""Ansible's way into the guest, which has no SSH: the folder that it shares with the host."""

import shlex
import shutil

from ansible.plugins.connection import ConnectionBase

from tests.guest.browser.guest import EXCHANGE, run

DOCUMENTATION = """
name: guest
short_description: The guest of tests/guest/run
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):
    transport, has_pipelining = "guest", True

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        (EXCHANGE / "in").write_bytes(in_data or b"")
        streams = "</exchange/in >/exchange/out 2>/exchange/err"
        # The guest has the build backend, and would spend minutes on an isolated copy of it.
        status = run(
            f"HOME=/root PIP_NO_BUILD_ISOLATION=0 sh -c {shlex.quote(cmd)} {streams} && echo 0 || echo $?"
        )
        return int(status), (EXCHANGE / "out").read_bytes(), (EXCHANGE / "err").read_bytes()

    def put_file(self, in_path, out_path):
        shutil.copyfile(in_path, EXCHANGE / "file")
        run(f"cp /exchange/file {shlex.quote(out_path)}")

    def fetch_file(self, in_path, out_path):
        run(f"cp {shlex.quote(in_path)} /exchange/file")
        shutil.copyfile(EXCHANGE / "file", out_path)

    def close(self):
        pass
