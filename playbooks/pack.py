"""Packs what the installer needs into .cache/source.tar, and prints that path."""

import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def without_this_machine(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    entry.mode, entry.mtime = 0o755 if entry.mode & 0o100 else 0o644, 1 << 30
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if "__pycache__" in entry.name else entry


(packed := ROOT / ".cache/source.tar").parent.mkdir(exist_ok=True)
with tarfile.open(packed, "w") as archive:
    for name in ("LICENSE", "README.md", "pyproject.toml", "sniffd", "systemd"):
        archive.add(ROOT / name, f"source/{name}", filter=without_this_machine)
print(packed)
