"""Gives sniffd 0.2.0 a history that it can use after a later version has run, and says what it will not use.

It runs in 0.2.0's environment, and imports nothing of the installer's.
"""

import argparse
import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sniffd.core.errors import UserError
from sniffd.history.file import open_history
from sniffd.history.rows import APPLICATION_ID, COLUMNS
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings

_NAMES = ", ".join(COLUMNS)
_SETUP = json.dumps({"estimator": "692b21e7"})  # 0.2.0's model


def refusals(settings: Settings, page: dict[str, Any], is_hub: bool) -> Iterator[str]:
    """Without the page's settings, 0.2.0 would give more away than now, delete counts, or not start."""
    for key, safer in (("tls", True), ("home_assistant", False)):
        was_in_force = page.get("settings", {}).get(f"mqtt.{key}") is safer
        if settings.mqtt.host and was_in_force and key not in settings.mqtt.model_fields_set:
            yield f"{key} = {json.dumps(safer)} is set on the page only; write it under [mqtt]"
    days = page.get("settings", {}).get("history.keep_days", 0)
    if int(days) > settings.history.keep_days and "keep_days" not in settings.history.model_fields_set:
        yield f"keep_days = {days} is set on the page only; write it under [history]"
    if is_hub and not settings.fusion.room_files():
        yield "it knows no rooms but those of fusion.rooms; list them under [fusion]"


def remarks(settings: Settings, page: dict[str, Any], state: Path) -> Iterator[str]:
    names = sorted(page.get("settings", {}))
    names += [f"those of the room {room}" for room in page.get("rooms", {})]
    if names:
        yield (
            f"0.2.0 does not use the settings that were made on the page: {', '.join(names)}. "
            f"They stay in {state / 'settings.json'}, for the later version."
        )
    if not (state / "accounts.json").exists():
        return
    http = settings.http
    yield "0.2.0 does not know the page's accounts, which stay for the later version."
    if http.token_file:
        yield "It lets the token enter and remove head counts too."
    if http.token_file and not http.username:
        yield "For a browser, it needs http.username and http.password_file."
    if not (http.token_file or http.username):
        yield "It takes head counts from this machine without a password."


def hand_back(history: Path, rooms: list[str]) -> None:
    """Format 2 only adds to format 1, so the file needs no more than the earlier number."""
    with closing(sqlite3.connect(history)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        marks = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if marks == (APPLICATION_ID, 2):
            with database:
                _note_setup(database, "")
                database.execute("PRAGMA user_version = 1")
    for room in rooms:
        if f"ticks_{room}" in tables:
            _fill_room_file(history, room)


def _fill_room_file(hub_file: Path, room: str) -> None:
    """0.2.0's fuser has a file for each room. The later version drops handed_back when it takes that over."""
    room_file = hub_file.with_name(f"{hub_file.stem}-{room}{hub_file.suffix}")
    with open_history(room_file, write=True):
        pass
    ticks, head_counts = f'hub."ticks_{room}"', f'hub."head_counts_{room}"'
    with closing(sqlite3.connect(room_file)) as database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'handed_back'").fetchone():
            return
        database.execute("ATTACH ? AS hub", [str(hub_file)])
        with database:
            _note_setup(database, f"_{room}")
            database.execute(f"INSERT OR IGNORE INTO main.ticks ({_NAMES}) SELECT {_NAMES} FROM {ticks}")
            database.execute(
                "DELETE FROM main.head_counts WHERE time <= "
                f"(SELECT max(time) FROM (SELECT time FROM {ticks} UNION ALL SELECT time FROM {head_counts}))"
            )
            # The hub may yet undo a removal, so new head counts must not take an id that it has given out.
            given = "SELECT seq FROM hub.sqlite_sequence WHERE name = ?"
            database.execute(
                "INSERT INTO main.sqlite_sequence SELECT 'head_counts', 0 "
                "WHERE NOT EXISTS (SELECT 1 FROM main.sqlite_sequence)"
            )
            database.execute(
                f"UPDATE main.sqlite_sequence SET seq = max(seq, ifnull(({given}), 0))",
                [f"head_counts_{room}"],
            )
            database.execute(
                f"INSERT INTO main.head_counts (counted, {_NAMES}) "
                f"SELECT counted, {_NAMES} FROM {head_counts} ORDER BY id"
            )
            database.execute(f"CREATE TABLE main.handed_back AS SELECT time, counted FROM {head_counts}")


def _note_setup(database: sqlite3.Connection, suffix: str) -> None:
    """So the later version knows that the ticks from here on are of 0.2.0's model."""
    database.execute(
        f'REPLACE INTO "setups{suffix}" SELECT time + 1, ? FROM "ticks{suffix}" ORDER BY time DESC LIMIT 1',
        [_SETUP],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=Path)
    parser.add_argument("--check", action="store_true", help="change nothing")
    parser.add_argument("--state", type=Path, default=Path("/var/lib/sniffd"))
    options = parser.parse_args()
    is_hub = options.settings.name == "fuser.toml"
    state = options.state / ("hub" if is_hub else "sensor")
    try:
        settings = load_settings(options.settings)
    except UserError:
        return  # the service says why, unless it has been given other settings
    page = {}
    with suppress(OSError, ValueError):  # then the later version could not use it either
        page = json.loads((state / "settings.json").read_bytes())
    if reason := next(refusals(settings, page, is_hub), None):
        sys.exit(f"sniffd 0.2.0 cannot take over: {reason} in {options.settings}")
    print(*remarks(settings, page, state), sep="\n")
    if not options.check and (history := settings.history.file) and history.is_file():
        try:
            hand_back(history, list(settings.fusion.room_files()) if is_hub else [])
        except (UserError, sqlite3.Error) as error:
            print(f"{history} is not made ready for 0.2.0: {error}")


if __name__ == "__main__":
    main()
