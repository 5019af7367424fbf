"""A real Prometheus on loopback."""

import json
import re
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import Request

from tests.support.program import eventually, free_port, http_get


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def with_demo_job(shipped):
    """The shipped prometheus.yml, less the # before the lines of its job."""
    return re.sub(r"(?m)^  #(?=- |  )", "  ", shipped)


class Prometheus:
    def __init__(self, url):
        self.url = url

    def api(self, path, **parameters):
        status, text = http_get(f"{self.url}/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)["data"]

    def query(self, expression, **parameters):
        """(labels, value) for each series."""
        found = self.api("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def values(self, expression, **parameters):
        return [value for _, value in self.query(expression, **parameters)]


@contextmanager
def running_prometheus(folder, *more_flags, login=None):
    """It reads `folder`/prometheus.yml, and keeps its blocks in `folder`/data.

    `login` is the USER:PASSWORD that a --web.config.file among the flags asks for.
    """
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=99y"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            ["prometheus", *flags, *more_flags, f"--web.listen-address={address}"], cwd=folder, stderr=log
        )

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
        return http_get(Request(f"http://{address}/-/ready", headers=headers))[0] == 200

    try:
        eventually(ready)
        yield Prometheus(f"http://{address}")
    finally:
        process.kill()
        process.wait()
