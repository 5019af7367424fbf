"""Made-up sites to back up, new cards to restore them on, and backups that were tampered with."""

import itertools
import json
import shutil
import subprocess
import zipfile
from contextlib import contextmanager, nullcontext
from hashlib import sha256
from pathlib import Path

import pytest

from sniffd.calibration.setup import Setup
from sniffd.daemon.backup.archive import Archive
from sniffd.daemon.backup.installation import Installation
from sniffd.daemon.backup.making import write_backup
from sniffd.daemon.backup.restoring import restore_backup
from sniffd.settings.loading import load_settings, read_configuration
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.program import STORED

START = 1_772_438_400  # Monday 2026-03-02, 08:00 UTC
SITE_SECRET, BROKER_PASSWORD = "0123456789abcdef" * 4, "the broker's password"
RADIO = '[capture]\ninterface = "mon0"\nmanage = false\n'
CALIBRATION = (
    "[calibration]\nformat_version = 3\nsignal_limit_dbm = -70\ndevices = [0, 30]\npeople = [0, 10]\n"
)


def card(folder, more=""):
    """The settings file of a new site. {} in `more` stands for its folder."""
    folder.mkdir(exist_ok=True)
    config = folder / "sniffd.toml"
    text = 'state.folder = "{}/state"\nhistory.file = "{}/history.db"\n' + more
    config.write_text(text.replace("{}", str(folder)))
    return config


def used_sensor(folder):
    """All that shapes its reports stands in its settings file."""
    config = card(
        folder,
        'history.keep_days = 900\nmodel.file = "{}/model.json"\n'
        '[room]\nname = "Café 6"\ncapacity = 24\ntimezone = "Europe/Prague"\nclosed = [2026-03-03]\n'
        'opening_hours = ["Mon-Fri 08:00-18:00"]\n[window]\nlength_seconds = 240\ninterval_seconds = 1\n'
        '[filter]\nmin_rssi_dbm = -70\nignore = ["aa:bb:cc"]\n'
        f"{RADIO}channels = [1, 36]\n{CALIBRATION}",
    )
    shutil.copy(STORED / "model-v1.json", folder / "model.json")
    ticks = [stored_tick(START + 600 * step, step % 31, 600) for step in range(400)]
    room = load_settings(config).room.model_dump(exclude_unset=True)
    setup = Setup.of(load_settings(config))
    write_history(folder / "history.db", ticks, head_counts_of(TWO_EACH, START), setup, **room)
    return config


def hub_card(folder, port=1883, more=""):
    config = card(
        folder, f'mqtt.host = "127.0.0.1"\nmqtt.port = {port}\nfusion.secret_file = "{{}}/secret"\n{more}'
    )
    (folder / "secret").write_text(SITE_SECRET)
    return config


def used_hub(folder, port=1883):
    """The hall has a settings file of its own."""
    rooms = 'fusion.rooms = ["lab", "hall={}/hall.toml"]\nfilter.min_rssi_dbm = -80\n'
    config = hub_card(folder, port, rooms + 'room.timezone = "Europe/Prague"\nroom.closed = [2026-03-03]\n')
    shutil.copy(STORED / "model-v1.json", folder / "model.json")
    (folder / "hall.toml").write_text(
        f'model.file = "{folder}/model.json"\nwindow.length_seconds = 120\nfilter.min_rssi_dbm = -70\n'
        f'[room]\nname = "Great Hall"\ncapacity = 90\nclosed = [2026-03-04]\n{CALIBRATION}'
    )
    for size, room in enumerate(["lab", "hall"], 1):
        ticks = [stored_tick(START + 600 * step, size * (step % 17), 600) for step in range(400)]
        write_history(folder / "history.db", ticks, head_counts_of(TWO_EACH[:size], START), room=room)
    return config


def installation(config, is_hub=False):
    return Installation(read_configuration(config, is_hub=is_hub))


def back_up(config, secrets=False, is_hub=False, rooms=()):
    path = config.parent.with_suffix(".zip")
    with path.open("wb") as out:
        write_backup(out, installation(config, is_hub), path.with_suffix(".db"), secrets, rooms)
    return path


def restore(path, config, is_hub=False):
    """Returns what the owner is told."""
    with path.open("rb") as file:
        return " ".join(restore_backup(Archive(file, path.name), installation(config, is_hub), nullcontext))


class PowerCut(BaseException):
    pass


def fail_at(monkeypatch, step, error):
    """The renaming with this number raises the error."""
    steps, rename = itertools.count(), Path.rename

    def failing(path, target):
        if next(steps) == step:
            raise error
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)


@contextmanager
def read_only(folder):
    """As the kernel leaves a failing card."""
    if subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def forged(path, changed=None, **fields):
    """With other files or fields, and checksums that match."""
    files = members(path) | (changed or {})
    manifest = json.loads(files.pop("manifest.json")) | fields
    manifest["files"] = {
        name: {"bytes": len(content), "sha256": sha256(content).hexdigest()}
        for name, content in files.items()
    }
    return zipped(path, files | {"manifest.json": json.dumps(manifest)})


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
