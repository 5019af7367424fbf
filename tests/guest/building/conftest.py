from tests.guest.browser import guest


def pytest_exception_interact(report):
    report.sections.append(("the guest", guest.run("journalctl --lines 60 --unit 'sniffd*'")))
