"""What doctor says of a new site, of a hub, and of the state folder and the visitors' port."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from sniffd.cli.doctor.checkup import check_up
from sniffd.cli.doctor.files import check_files
from sniffd.cli.doctor.port import check_port, check_public_port
from sniffd.cli.doctor.state import check_state
from sniffd.daemon.accounts import ACCOUNTS_FILE, Accounts, Right
from sniffd.settings import Settings
from sniffd.settings.http import HttpSettings
from sniffd.settings.public import PublicSettings
from sniffd.web.public.routes import public_routes
from sniffd.web.staff.routes import staff_routes
from tests.support.http_server import serving
from tests.support.hub import hub_settings, self_signed
from tests.support.mosquitto import needs_mosquitto
from tests.support.owner import NAME, PASSWORD, TOKEN
from tests.support.program import free_port, needs
from tests.support.ticks import counting_room


@needs("openssl")
def test_the_token_shows_a_new_sites_health_and_goes_to_no_other_server(tmp_path):
    (token := tmp_path / "token").write_text(TOKEN)
    own, other = (self_signed(tmp_path, name, "DNS:pi") for name in ("own", "other"))
    with serving(
        staff_routes([counting_room()]), token_file=token, cert_file=own[0], key_file=own[1]
    ) as server:
        listen = server.url.partition("//")[2]
        for (cert, key), words in ((own, "waiting for the first estimate"), (other, "sign in to its page")):
            [finding] = check_port(
                HttpSettings(listen=listen, token_file=token, cert_file=cert, key_file=key)
            )
            assert words in finding.text


@needs_mosquitto
def test_a_hub_needs_its_broker_and_no_adapter(tmp_path, mosquitto):
    def report(port):
        config = hub_settings(tmp_path, 'fusion.rooms = ["lab"]', port=port)
        return "\n".join(map(str, check_up(config, {"http.listen": "127.0.0.1:0"})))

    working = report(mosquitto.port)
    assert "the rooms lab" in working and "lets sniffd in" in working
    assert "PROBLEM" not in working and "adapter" not in working
    assert "PROBLEM  the MQTT broker 127.0.0.1: Connection refused" in report(free_port())


def test_the_state_folder_need_not_exist_but_what_it_holds_must_open(tmp_path):
    folder = tmp_path / "state"
    assert not [*check_files(Settings(state={"folder": folder}))]
    assert "sniffd code --hub" in check_state(folder, is_hub=True).fix
    Accounts(folder).add(NAME, PASSWORD, Right.CHANGE_SETTINGS)
    assert check_state(folder, is_hub=False).level == "ok"
    (folder / ACCOUNTS_FILE).write_text("{")
    assert str(check_state(folder, is_hub=False)).startswith(f"PROBLEM  {folder / ACCOUNTS_FILE} is damaged")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_file_that_only_root_can_read_is_a_problem():
    with TemporaryDirectory() as name:  # only root can enter tmp_path
        os.chown(folder := Path(name), 65534, 65534)
        assert check_state(folder, is_hub=False).level == "info"
        Accounts(folder).add(NAME, PASSWORD, Right.CHANGE_SETTINGS)
        assert f"{ACCOUNTS_FILE}: Permission denied" in check_state(folder, is_hub=False).text


def test_the_visitors_port_is_served_free_or_anothers():
    with serving(public_routes(PublicSettings(), [counting_room().status])) as server:
        settings = HttpSettings(listen=server.url.partition("//")[2])
        assert check_public_port(settings).level == "ok"
    assert "not served now" in check_public_port(settings).text
    with serving([]) as server:
        assert check_public_port(HttpSettings(listen=server.url.partition("//")[2])).level == "PROBLEM"
