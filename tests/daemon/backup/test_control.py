"""A command and a daemon, in one process."""

import threading
from functools import partial

import pytest

from sniffd.daemon.backup.archive import Archive
from sniffd.daemon.backup.control import answering_commands, daemon_stopped, is_daemon_running
from sniffd.daemon.backup.restoring import restore_backup
from sniffd.daemon.site import Site
from tests.support.backups import PowerCut, back_up, card, fail_at, installation, used_sensor


def test_the_daemon_finishes_a_restore_whose_command_was_killed(tmp_path, monkeypatch):
    backup = back_up(used_sensor(tmp_path / "old"))
    config = card(tmp_path / ("longer than the path of a socket may be" * 3))
    site, target = Site.load(config, {}), installation(config)
    assert not is_daemon_running(target)
    daemon = threading.Thread(target=lambda: site.restarting.wait() and site.finish_restart(), daemon=True)
    with answering_commands(site), backup.open("rb") as file:
        daemon.start()
        fail_at(monkeypatch, 1, PowerCut())
        with pytest.raises(PowerCut):
            restore_backup(Archive(file, "old.zip"), target, partial(daemon_stopped, target))
        daemon.join(30)
    assert site.settings.room.name == "Café 6"
    assert target.history.exists()


def test_a_second_daemon_leaves_the_socket_to_the_first(tmp_path, caplog):
    config = card(tmp_path)
    with answering_commands(Site.load(config, {})):
        with answering_commands(Site.load(config, {})):
            assert "another sniffd uses" in caplog.text
        assert is_daemon_running(installation(config))
    assert list((tmp_path / "state").iterdir()) == []
