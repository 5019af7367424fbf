"""Runs the real program, and waits for what it does."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from sniffd.calibration.head_counts import read_head_counts
from tests.support.forks import Fork
from tests.support.https import INSTALLED_HTTP_TOML, TOKEN, TRUSTING

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
STORED = ROOT / "tests" / "stored"
PUBLIC_DATA = Path(os.environ.get("PUBLIC_CAPTURES", ROOT.parent / "shared" / "data"))
SNIFFD = [sys.executable, "-m", "sniffd"]
_HUNG_SECONDS = 900  # training and the study take minutes while other tests share the cores
_PORT_COUNTER = itertools.count(os.getpid())


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def sniffd(*arguments, cwd=None, **options):
    """With other options, which are those of subprocess.run, it is started anew and not forked."""
    if options:
        options = {"capture_output": True, "text": True, "timeout": _HUNG_SECONDS} | options
        return subprocess.run([*SNIFFD, *map(str, arguments)], cwd=cwd, **options)
    with TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        process = Fork(arguments, *streams, cwd)
        try:
            status = process.wait(_HUNG_SECONDS)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, status, *(path.read_text() for path in streams))


def replay_ticks(*arguments):
    done = sniffd("replay", *arguments, "--format", "jsonl")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def at_head_counts(ticks, path):
    """(tick, people) for each row of a `time,people` file."""
    by_time = {tick["time"]: tick for tick in ticks}
    return [(by_time[time], people) for time, people in read_head_counts(path)]


def assert_refused(done, *words):
    """A short message with these words, and no traceback."""
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) <= 2, done.stderr
    for word in words:
        assert str(word) in done.stderr


def free_port():
    """Each worker has ports of its own, below those that the kernel hands out, so nothing else takes it."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        port = 11_000 + 500 * worker + next(_PORT_COUNTER) % 500
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def eventually(condition, seconds=60):
    """The first true result of `condition`. The limit is generous: no test measures speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return result


@contextmanager
def running(*workers):
    """Runs each of the daemon's workers on a thread, for the length of the block."""
    stop = threading.Event()
    threads = [threading.Thread(target=worker, args=[stop]) for worker in workers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def opener(*handlers):
    """Uses no proxy, and trusts the tests' own certificate."""
    https = urllib.request.HTTPSHandler(context=TRUSTING)
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), https, *handlers)


def http_get(url):
    """(status, text), or (0, "") while nothing listens. Over HTTPS it has the token, as Prometheus would."""
    if isinstance(url, str) and url.startswith("https:"):
        url = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
    try:
        with opener().open(url, timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def http_post(url, fields, **headers):
    """(status, text). A header's name has _ for -."""
    named = {"Content-Type": "application/json"} | {name.replace("_", "-"): headers[name] for name in headers}
    return http_get(urllib.request.Request(url, json.dumps(fields).encode(), named))


class Daemon:
    def __init__(self, arguments, log_path, prefix=(), patch=None):
        self.port = free_port()
        config = Path(arguments[arguments.index("--config") + 1]) if "--config" in arguments else None
        is_installed = config and config.is_file() and INSTALLED_HTTP_TOML in config.read_text()
        self.url = f"{'https' if is_installed else 'http'}://127.0.0.1:{self.port}"
        self.log_path, self._patch = log_path, patch
        self._prefix, self._arguments = prefix, [*map(str, arguments), "--listen", f"127.0.0.1:{self.port}"]
        self.start()

    def start(self):
        """After `stop`, it comes back on the same port. A fork also has the memory of the tests."""
        if not self._prefix:
            self.process = Fork(self._arguments, self.log_path, self.log_path, patch=self._patch)
            return
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*self._prefix, *SNIFFD, *self._arguments], stdout=log, stderr=log
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def get(self, path):
        assert self.process.poll() is None, self.log
        return http_get(self.url + path)

    def metrics(self):
        """Values by series, written as in the scrape: 'sniffd_devices', 'name{label="value"}'."""
        lines = [line.rpartition(" ") for line in self.get("/metrics")[1].splitlines() if line[0] != "#"]
        return {series: float(value) for series, _, value in lines}

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)
