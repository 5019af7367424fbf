"""What a site must keep through every upgrade and rollback: its login, head counts and ticks."""

import json
import sqlite3
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

USERNAME, PASSWORD, PASSWORD_FILE = "staff", "the staff's password", Path("/etc/sniffd/password")
HISTORY = Path("/var/lib/sniffd/history.db")
_LOGIN = {"Authorization": "Basic " + b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()}


def ask(port, path, body=None):
    """With the settings' login. A `body` is posted."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        method, text = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, path, text, _LOGIN | {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = response.read()
    assert response.status == 200, answer
    return json.loads(answer)


class KeptRoom:
    def __init__(self, port=9802, prefix=""):
        self._port, self._prefix = port, prefix
        self._people, self._times = [], set()

    def count_heads(self, history=HISTORY, table="ticks"):
        """Enters one more. All earlier ones must be there, and every tick that was saved before."""
        self._people.append(20 + len(self._people))
        answer = ask(self._port, f"{self._prefix}/head-counts/add", {"people": self._people[-1]})
        assert [entry["people"] for entry in answer["entries"]] == self._people
        with closing(sqlite3.connect(f"file:{history}?mode=ro", uri=True, timeout=60)) as database:
            saved = {time for (time,) in database.execute(f"SELECT time FROM {table}")}
        assert self._times <= saved
        # This one is saved by the time that the service has stopped.
        self._times = saved | {answer["entries"][-1]["time"]}
