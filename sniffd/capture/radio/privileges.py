"""The capabilities that listening takes. See capabilities(7)."""

from pathlib import Path

from sniffd.core.errors import UserError

_CAP_NET_ADMIN, _CAP_NET_RAW = 12, 13


def require_privileges(manage: bool) -> None:
    status = Path("/proc/self/status").read_text()
    held = int(status.partition("CapEff:")[2].split()[0], 16)
    needed = {"CAP_NET_RAW": _CAP_NET_RAW} | ({"CAP_NET_ADMIN": _CAP_NET_ADMIN} if manage else {})
    if missing := [name for name, bit in needed.items() if not held >> bit & 1]:
        raise UserError(f"listening needs {' and '.join(missing)}; use sudo, or the systemd service")
