"""Each version gets its stored files back as it left them, since it may not be able to read a later one's.

The state folder's files are copied before each switch. The history is large, so sniffd itself keeps the old
file when it migrates one, as history.db.format-2, and joins history.db.format-3 to it if that is there.
"""

import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path

import versions
from process import InstallError, run
from site_files import ROLES

_SENSORS_KEYS = "sensor-keys.json"  # it stays as it is, or a retired sensor would be let back in
_NEVER_BACK = ("sessions.json", "code.json", _SENSORS_KEYS)  # an ended sign-in must not hold again
_FORMAT_IN_HEADER = slice(60, 64)  # SQLite's user_version


def keep_state(version: Path, services: Collection[str]) -> None:
    """Call it before another version takes over from this one."""
    wanted = {f"version-{each.name}" for each in (versions.current(), versions.previous()) if each}
    for folder, _ in _stored(services):
        copy = folder / f"version-{version.name}"
        if folder.is_dir():
            run("rm", "-rf", copy, *(old for old in folder.glob("version-*") if old.name not in wanted))
            copy.mkdir(0o700)
            _copy([file for file in folder.glob("*.json") if file.name not in _NEVER_BACK], copy)


def put_back(version: Path, services: Collection[str]) -> str:
    """While the services are stopped. Gives what to tell the user."""
    said, known_format = [], _history_format(version)
    for folder, history in _stored(services):
        if (copy := folder / f"version-{version.name}").is_dir() and _contents(copy) != _contents(folder):
            for file in folder.glob("*.json"):
                if file.name != _SENSORS_KEYS:
                    file.unlink()
            _copy(list(copy.glob("*.json")), folder)
            said.append(
                "The page's settings, accounts and passwords are as this version last had them, so sign in "
                f"again. Each version's stay in {folder}/version-NAME."
            )
        if history and history.is_file() and (found := _format_of(history)) > known_format:
            said.append(_put_history_back(history, found, known_format))
    return "\n".join(said)


def _put_history_back(history: Path, found: int, known_format: int) -> str:
    newer, older = (history.with_name(f"{history.name}.format-{each}") for each in (found, known_format))
    for end in ("", "-wal", "-shm"):
        if (file := Path(f"{history}{end}")).exists():
            file.replace(f"{newer}{end}")
    if not older.exists():
        return f"{history} starts empty. Its counts are in {newer.name}, and come back with the next upgrade."
    older.replace(history)
    return (
        f"{history} is the copy from before the upgrade. The counts since then are in {newer.name}, "
        "and come back with the next upgrade."
    )


def _stored(services: Collection[str]) -> Iterator[tuple[Path, Path | None]]:
    """The state folder and the history of each."""
    for role in (ROLES[name] for name in services if ROLES[name].settings.exists()):
        settings = tomllib.loads(role.settings.read_text("utf-8-sig"))
        folder, history = settings.get("state", {}).get("folder"), settings.get("history", {}).get("file")
        yield Path(folder or role.accounts.parent), Path(history).resolve() if history else None


def _history_format(version: Path) -> int:
    ask = "from sniffd.history.schema import FORMAT_VERSION; print(FORMAT_VERSION)"
    try:
        return int(run(version / "bin/python", "-I", "-c", ask))
    except InstallError:  # that module came with format 2
        return 1


def _format_of(history: Path) -> int:
    with history.open("rb") as file:
        header = file.read(100)
    return int.from_bytes(header[_FORMAT_IN_HEADER]) if header.startswith(b"SQLite") else 0


def _contents(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.glob("*.json") if file.name not in _NEVER_BACK}


def _copy(files: Collection[Path], folder: Path) -> None:
    if files:
        run("cp", "--archive", *files, folder)
