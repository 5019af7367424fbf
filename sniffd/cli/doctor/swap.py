"""How the service's memory is kept off the disk, and whether it has a limit."""

from sniffd.cli.doctor.findings import Finding
from sniffd.daemon.swap import has_memory_controller


def check_swap() -> Finding:
    if has_memory_controller():
        return Finding("ok", "the memory controller is on, so the service's ban on swapping holds")
    return Finding(
        "info", "the memory controller is off, so the service locks its memory, and has no limit on it"
    )
