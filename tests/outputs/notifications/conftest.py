import io
import logging

import pytest

from tests.support.inboxes import Webhook


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def log():
    """What would reach the daemon's log. caplog also has the loggers that keep their lines from it."""
    logging.root.addHandler(handler := logging.StreamHandler(text := io.StringIO()))
    yield text
    logging.root.removeHandler(handler)
