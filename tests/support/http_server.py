"""sniffd's own HTTP server, on a free port."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sniffd.core.state_files import write_state
from sniffd.daemon.accounts import ACCOUNTS_FILE, Account, PasswordHash, Right, StoredAccounts
from sniffd.settings.http import HttpSettings
from sniffd.web.server import HttpServer
from tests.support.https import INSTALLED_HTTP
from tests.support.owner import NAME, PASSWORD, Visitor
from tests.support.program import running


@contextmanager
def serving(routes, state_folder=None, **settings):
    server = HttpServer(HttpSettings(listen="127.0.0.1:0", **settings), routes, state_folder=state_folder)
    with running(server.serve_until):
        yield server


@contextmanager
def serving_as_installed(routes, state_folder=None, right=Right.CHANGE_SETTINGS):
    """With HTTPS, a token and one account, to which `server.user` is signed in. It costs no slow hash."""
    with TemporaryDirectory() as scratch:
        folder, account = state_folder or Path(scratch), Account(name=NAME, right=right, password=_hash())
        write_state(folder / ACCOUNTS_FILE, StoredAccounts(accounts=[account]))
        with serving(routes, folder, **INSTALLED_HTTP) as server:
            token = server.access.sessions.begin(account.login)
            server.user = Visitor(server)
            server.user.keep_cookie(server.access.cookie_name, token)
            yield server


@cache
def _hash():
    return PasswordHash.of(PASSWORD)
