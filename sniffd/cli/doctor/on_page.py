"""The doctor's checks that a running daemon can make of its own machine, for the set-up."""

from sniffd.cli.doctor.adapters import check_adapters
from sniffd.settings import Settings
from sniffd.web.staff.health import Finding, sentence


def check_machine(settings: Settings) -> list[Finding]:
    return [
        Finding(
            "good" if level == "ok" else "warning" if level == "warning" else "problem",
            sentence(text) + (fix and f" Fix: {fix}."),
        )
        for level, text, fix in check_adapters(settings, listen=False)
        if level != "info"
    ]
