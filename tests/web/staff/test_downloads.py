"""Every kind of download, in browsers that have gone past the warning about the certificate."""

from contextlib import ExitStack
from zipfile import ZipFile

import pytest

from sniffd.daemon.site import Site
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import await_text, click, firefox, texts
from tests.support.frames import START
from tests.support.history import stored_tick, write_history
from tests.support.http_server import serving_as_installed
from tests.support.https import INSTALLED_HTTP, INSTALLED_HTTP_TOML, TOKEN
from tests.support.hub import hub_settings
from tests.support.owner import NAME
from tests.support.program import eventually, needs
from tests.support.ticks import counting_room, make_tick


@pytest.fixture(params=[pytest.param("chromium", marks=needs("chromium", "chromedriver")), "firefox"])
def saving_browser(request, tmp_path):
    """It saves into `tmp_path / "downloads"`."""
    (folder := tmp_path / "downloads").mkdir()
    if request.param == "firefox":
        with firefox(folder) as browser:
            yield browser
    else:
        browser = request.getfixturevalue("browser")
        browser.execute_cdp_cmd(
            "Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        yield browser


@pytest.fixture
def hub(tmp_path):
    """It has a broker of its own, and so offers every file."""
    (tmp_path / "password").write_text("the broker's")
    broker = {"tls": True, "ca_file": INSTALLED_HTTP["cert_file"], "username": "sniffd"}
    more = f'state.folder = "{tmp_path}/hub"\n{INSTALLED_HTTP_TOML}'
    config = hub_settings(tmp_path, more, password_file=tmp_path / "password", **broker)
    write_history(tmp_path / "building.db")
    history = write_history(tmp_path / "room.db", [stored_tick(START - 3600, 7, 3600)])
    room = counting_room(make_tick(), history=history)
    with ExitStack() as servers:
        routes = staff_routes([], site=Site.load(config, {}, is_hub=True))
        hub = servers.enter_context(serving_as_installed(routes, tmp_path / "hub"))
        hub.sensor = servers.enter_context(serving_as_installed(staff_routes([room])))
        yield hub


def test_every_download_arrives_and_an_error_stays_on_the_page(saving_browser, hub, tmp_path):
    browser = saving_browser

    def open_page(server, path):
        browser.get(f"{server.url}/sign-in")
        browser.add_cookie({"name": server.user.cookie().name, "value": server.user.cookie().value})
        browser.get(server.url + path)

    def download(selector, name):
        """Firefox holds the name with an empty file, until the file is whole."""
        click(browser, selector)
        [path] = eventually(lambda: [it for it in tmp_path.glob(f"downloads/{name}") if it.stat().st_size])
        return path.rename(tmp_path / path.name)

    open_page(hub, "/settings")
    browser.execute_script("for (const part of document.querySelectorAll('details')) part.open = true")
    certificate = INSTALLED_HTTP["cert_file"].read_text()
    assert download("#prometheus [href$=token]", "sniffd-*.token").read_text() == f"{TOKEN}\n"
    assert download("#prometheus [href$=pem]", "sniffd-*.pem").read_text() == certificate
    assert download("#sensors-broker [href$=pem]", "broker-cert.pem").read_text() == certificate
    assert download("#sensors-broker [href$=txt]", "broker-password.txt").read_text() == "the broker's\n"

    open_page(hub, "/backup")
    click(browser, "#make button.primary")
    assert (
        "backup has"
        in eventually(lambda: texts(browser, "#make[aria-busy=false] > .outcome:not(.download)"))[0]
    )
    [backup] = eventually(lambda: [it for it in tmp_path.glob("downloads/sniffd-*.zip") if it.stat().st_size])
    with ZipFile(backup) as archive:
        assert archive.testzip() is None
    backup.unlink()

    open_page(hub.sensor, "/")
    await_text(browser, "#summary", "Peak")
    click(browser, "#period summary")
    for link in ("#csv", "#period-csv"):
        assert "devices_peak" in download(link, "occupancy.csv").read_text()

    browser.execute_script("document.querySelector('#period [name=from]').value = '2099-01-01'")
    browser.execute_script("document.querySelector('#period [name=to]').value = '2098-01-01'")
    click(browser, "#period-csv")
    await_text(
        browser, "#period .problem", hub.sensor.user.ask("/report.csv?from=2099-01-01&to=2098-01-01")[1][:20]
    )
    hub.sensor.access.sessions.end_where(lambda session: session.name == NAME)
    click(browser, "#csv")
    await_text(browser, ".download", "Nothing was downloaded: you are signed out")
    assert (browser.current_url, len(texts(browser, ".download"))) == (f"{hub.sensor.url}/", 1)
    assert list(tmp_path.glob("downloads/*")) == []
