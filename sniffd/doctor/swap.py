"""Whether the service's memory, which holds the tokens' key and unread frames, can reach the disk."""

from pathlib import Path

from sniffd.doctor.findings import Finding

CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
SWAP_AREAS = Path("/proc/swaps")


def check_swap() -> Finding:
    if "memory" in _read(CONTROLLERS).split():
        return Finding("ok", "the memory controller is on, so the service's ban on swapping holds")
    off = "the kernel's memory controller is off"
    fix = "on a Pi, add cgroup_enable=memory to the end of the line in /boot/firmware/cmdline.txt, and reboot"
    if _read(SWAP_AREAS).splitlines()[1:]:
        return Finding("warning", f"{off}, so sniffd's memory can be written to swap, and has no limit", fix)
    return Finding("warning", f"{off}, so sniffd's memory has no limit; there is no swap at present", fix)


def _read(path: Path) -> str:
    """A kernel without the feature has no such file."""
    return path.read_text(errors="replace") if path.exists() else ""
