"""Makes an installed 0.2.0 fit to go back to.

Its own rollback may be the one that runs, and that does nothing but put its units back. So those units run
before_0_2_0.py before each start. The script lies in that version's folder, and goes with it.
"""

from collections.abc import Collection
from pathlib import Path

import versions
from process import run
from site_files import ROLES, replace_file, settings_of

_SCRIPT = Path(__file__).with_name("before_0_2_0.py")


def is_0_2_0(version: Path) -> bool:
    return version.name.startswith("0.2.0-")


def prepare() -> None:
    for version in filter(is_0_2_0, filter(None, [versions.current(), versions.previous()])):
        replace_file(version / _SCRIPT.name, _SCRIPT.read_bytes())
        for role in ROLES.values():
            unit = version / "units" / f"{role.service}.service"
            if unit.exists() and _SCRIPT.name not in (text := unit.read_text()):
                line = f"ExecStartPre={version}/bin/python {version / _SCRIPT.name} {role.settings}"
                replace_file(unit, text.replace("\nExecStart=", f"\n{line}\nExecStart=", 1).encode())


def check(version: Path, services: Collection[str]) -> str:
    """What that version will do without. Raises InstallError if it must not run here."""
    if not is_0_2_0(version):
        return ""
    said = (run(version / "bin/python", "-B", _SCRIPT, "--check", path) for path in settings_of(services))
    return "\n".join(filter(None, said))
