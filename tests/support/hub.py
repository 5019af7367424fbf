"""A hub's rooms, with made-up ticks, and a hub's files."""

import subprocess
from pathlib import Path

import tomlkit

from sniffd.outputs.metrics import StatusCollector
from sniffd.web.staff.routes import staff_routes
from tests.support.ticks import counting_room, make_tick

SITE_SECRET = "0123456789abcdef" * 4


def hub_rooms(history=None):
    """The attic has no count, the maps no calibration, and the café is over its capacity."""

    def room(name, floor, capacity, *ticks):
        settings = {"room": {"name": name.title(), "floor": floor, "capacity": capacity}}
        return counting_room(*ticks, settings=settings, source="sniffers", name=name, history=history)

    return [
        room("maps", 10, 20, make_tick(devices=6)),
        room("attic", 10, 30),
        room("cafe", 2, 20, make_tick(devices=36, people=25)),
        room("hall", 2, 40, make_tick(devices=12, people=8)),
    ]


def hub_routes(rooms=None):
    rooms = rooms or hub_rooms()
    return staff_routes(rooms, [StatusCollector([room.status for room in rooms])])


def hub_settings(folder, more="", **mqtt):
    """Writes the file of a hub that has no rooms, with its broker on this machine."""
    (folder / "secret").write_text(SITE_SECRET)
    broker = {key: str(value) if isinstance(value, Path) else value for key, value in mqtt.items()}
    settings = {
        "mqtt": {"host": "127.0.0.1"} | broker,
        "history": {"file": f"{folder}/building.db"},
    }
    text = f'fusion.secret_file = "{folder}/secret"\n{more}\n{tomlkit.dumps(settings)}'
    (folder / "fuser.toml").write_text(text)
    return folder / "fuser.toml"


def self_signed(folder, name, host):
    """The files of a certificate and its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -addext"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run(
        ["openssl", *request.split(), f"subjectAltName={host}", *files], check=True, capture_output=True
    )
    return certificate, key
