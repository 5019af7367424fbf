"""Someone who uses a daemon's page, without a browser."""

import json
import urllib.error
import urllib.request
from email.message import Message
from io import BytesIO
from urllib.response import addinfourl

from sniffd.web.owner_code import new_code
from tests.support.https import TOKEN as TOKEN
from tests.support.program import eventually, opener

NAME, PASSWORD = "owner", "plenty of words"


class Visitor:
    """Keeps its cookies. `daemon` is anything with a `url`."""

    def __init__(self, daemon):
        self.daemon = daemon
        self._cookies = urllib.request.HTTPCookieProcessor()
        self._opener = opener(self._cookies)

    @classmethod
    def as_owner(cls, daemon, state_folder):
        owner = cls(daemon)
        eventually(lambda: owner.ask("/sign-in")[0])
        chosen = {"code": new_code(state_folder), "name": NAME, "password": PASSWORD}
        assert owner.ask("/first-password", chosen)[0] == 200
        return owner

    def ask(self, path, body=None, **headers):
        """GETs, or POSTs `body`. Gives the status and the JSON or text, or (0, "") while nothing listens."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.daemon.url + path, data, {"Content-Type": "application/json"} | named
        )
        try:
            response = self._opener.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        except OSError:
            return 0, ""
        with response:
            text = response.read().decode()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text) if is_json else text

    def get(self, path):
        status, answer = self.ask(path)
        assert status == 200, answer
        return answer

    def sign_in(self, name=NAME, password=PASSWORD):
        return self.ask("/sign-in", {"name": name, "password": password})[0]

    def await_restart(self):
        eventually(lambda: self.ask("/running.json") == (200, {"restarting": False}))

    def cookie(self):
        [cookie] = self._cookies.cookiejar
        return cookie

    def keep_cookie(self, name, value):
        headers = Message()
        headers["Set-Cookie"] = f"{name}={value}"
        answer = addinfourl(BytesIO(), headers, self.daemon.url)
        self._cookies.cookiejar.extract_cookies(answer, urllib.request.Request(self.daemon.url))

    def lend_session(self, browser):
        """Signs the browser in."""
        cookie = {"name": self.cookie().name, "value": self.cookie().value, "url": self.daemon.url}
        browser.execute_cdp_cmd("Network.setCookie", cookie)
