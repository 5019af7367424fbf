"""sniffd's own HTTP server, on a free port."""

from contextlib import contextmanager

from sniffd.settings.http import HttpSettings
from sniffd.web.server import HttpServer
from tests.support.program import running


@contextmanager
def serving(routes, state_folder=None, **settings):
    server = HttpServer(HttpSettings(listen="127.0.0.1:0", **settings), routes, state_folder=state_folder)
    with running(server.serve_until):
        yield server
