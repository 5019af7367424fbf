"""What a site must keep through every upgrade and rollback: its login, head counts and ticks."""

import json
import sqlite3
import ssl
from base64 import b64encode
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

USERNAME, PASSWORD, PASSWORD_FILE = "staff", "the staff's password", Path("/etc/sniffd/password")
SENSOR_PORT = 9802
HISTORY = Path("/var/lib/sniffd/history.db")
_LOGIN = {"Authorization": "Basic " + b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()}


def ask(port, path, body=None):
    """With the settings' login. A `body` is posted."""
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    if port == SENSOR_PORT:  # the installer has set it up, and the hub has settings of the site's own
        context = ssl.create_default_context(cafile="/etc/sniffd/sensor-cert.pem")
        connection = HTTPSConnection("127.0.0.1", port, timeout=120, context=context)
    with closing(connection):
        method, text = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, path, text, _LOGIN | {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = response.read()
    assert response.status == 200, answer
    return json.loads(answer)


class KeptRoom:
    def __init__(self, port=SENSOR_PORT, name=""):
        self._port, self._name, self._last = port, name, 19
        self._people, self._times = [], set()
        self._before_upgrade = [], set()

    def count_heads(self):
        """Enters one more. All earlier ones must be there, and every tick that was saved before."""
        self._last += 1
        self._people = [*self._people, self._last]
        prefix = self._name and f"/rooms/{self._name}"
        answer = ask(self._port, f"{prefix}/head-counts/add", {"people": self._last})
        assert [entry["people"] for entry in answer["entries"]] == self._people
        with closing(sqlite3.connect(f"file:{HISTORY}?mode=ro", uri=True, timeout=60)) as database:
            query = f"SELECT time FROM ticks WHERE room = '{self._name}'"
            if database.execute("PRAGMA user_version").fetchone() == (2,):
                query = f"SELECT time FROM ticks{self._name and f'_{self._name}'}"
            saved = {time for (time,) in database.execute(query)}
        assert self._times <= saved
        # This one is saved by the time that the service has stopped.
        self._times = saved | {answer["entries"][-1]["time"]}

    def note_upgrade(self):
        self._before_upgrade = self._people, self._times

    @contextmanager
    def gone_back(self):
        """Within it, the room has what it had before the upgrade. After it, it has everything."""
        people, times = self._people, self._times
        self._people, self._times = self._before_upgrade
        yield
        self.note_upgrade()
        self._people, self._times = sorted({*people, *self._people}), times | self._times
