"""The doctor's checks that a running daemon can make of its own machine, for the set-up."""

from sniffd.doctor.adapters import check_adapters
from sniffd.doctor.swap import check_swap
from sniffd.settings import Settings
from sniffd.web.staff.health import Finding, sentence


def check_machine(settings: Settings, has_radio: bool) -> list[Finding]:
    findings = [*(check_adapters(settings, listen=False) if has_radio else ()), check_swap()]
    return [
        Finding(
            "good" if level == "ok" else "warning" if level == "warning" else "problem",
            sentence(text) + (fix and f" Fix: {fix}."),
        )
        for level, text, fix in findings
        if level != "info"
    ]
