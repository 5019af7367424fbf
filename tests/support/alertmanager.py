"""A real Alertmanager on loopback."""

import os
import subprocess
from contextlib import contextmanager

from tests.support.program import eventually, free_port, http_get


@contextmanager
def running_alertmanager(folder):
    """Gives its address. It reads `folder`/alertmanager.yml, and trusts the mail server of that folder."""
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=alertmanager.yml", "--storage.path=alerts", "--cluster.listen-address="]
    process = subprocess.Popen(
        ["prometheus-alertmanager", *flags, f"--web.listen-address={address}"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "SSL_CERT_FILE": str(folder / "mail.pem")},
    )
    try:
        eventually(lambda: process.poll() is not None or http_get(f"http://{address}/-/ready")[0] == 200)
        assert process.poll() is None
        yield address
    finally:
        process.kill()
        process.wait()
