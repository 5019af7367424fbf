"""One machine's life, in order: it becomes a sensor, then a hub too, and is cleared again."""

import guest
import pytest
from phone import new_phone

from tests.support.browser import texts


@pytest.fixture(scope="session")
def owners_phone():
    with new_phone() as browser:
        yield browser


@pytest.fixture
def phone(owners_phone):
    yield owners_phone
    # pytest shows this only for a test that failed.
    print(owners_phone.current_url, *texts(owners_phone, "body"))


@pytest.fixture(scope="session")
def sensor():
    """What the installer printed."""
    guest.plug_in_cable()
    guest.plug_in_adapter()
    return guest.run(guest.INSTALL)


def pytest_exception_interact(report):
    report.sections.append(("the guest", guest.run("journalctl --lines 40 --unit 'sniffd*'; ip address")))
