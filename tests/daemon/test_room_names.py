import json
import shutil

from sniffd.daemon.room_names import NAMES_FILE, RoomNames
from sniffd.settings.public import PublicSettings
from sniffd.web.public.routes import public_routes
from tests.support.http_server import serving
from tests.support.hub import hub_rooms, hub_settings
from tests.support.mosquitto import needs_mosquitto
from tests.support.program import STORED, eventually, free_port, http_get


def rename(room, name):
    room.change_settings(room.settings.changed(room={"name": name}))


def test_a_display_finds_its_room_by_any_former_name_until_another_room_takes_it(tmp_path):
    shutil.copy(STORED / "room-names-v1.json", tmp_path / NAMES_FILE)
    *_, cafe, hall = rooms = hub_rooms()
    names = RoomNames(tmp_path, rooms)
    for room, name in (hall, "Aula"), (hall, "Foyer"), (hall, "Main hall"), (cafe, "Foyer"), (cafe, "Bar"):
        rename(room, name)
        names.note()
    after_a_restart = RoomNames(tmp_path, rooms).ids
    with serving(public_routes(PublicSettings(), [room.status for room in rooms], after_a_restart)) as server:
        answers = [
            http_get(f"{server.url}/busy.json?room={name}") for name in ("Great+Hall", "aula", "Foyer")
        ]
    assert [[room["id"] for room in json.loads(text)["rooms"]] for _, text in answers] == [
        ["hall"],
        ["hall"],
        ["cafe"],
    ]


def test_a_damaged_file_is_written_anew(tmp_path):
    (tmp_path / NAMES_FILE).write_text("{")
    RoomNames(tmp_path, hub_rooms()).note()
    assert RoomNames(tmp_path, []).ids["cafe"] == "cafe"


@needs_mosquitto
def test_a_display_outlives_a_new_name_in_the_settings_file(start_daemon, mosquitto, tmp_path):
    public = f"127.0.0.1:{free_port()}"
    lasting = f'fusion.rooms = ["r1"]\npublic.listen = "{public}"\nstate.folder = "{tmp_path}/state"'
    for name in ("Lab", "Studio"):
        settings = hub_settings(tmp_path, f'{lasting}\nroom.name = "{name}"', port=mosquitto.port)
        daemon = start_daemon("fuse", "--config", settings)
        assert name in eventually(lambda: http_get(f"http://{public}/display?room=Lab")[1])
        eventually((tmp_path / "state" / NAMES_FILE).exists)
        assert daemon.stop() == 0
