"""One line of the doctor's report."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from sniffd.capture.radio.faults import RadioError
from sniffd.core.errors import UserError
from sniffd.core.reasons import ADVICE, COUNT_LOST


class Finding(NamedTuple):
    level: Literal["info", "ok", "warning", "PROBLEM"]
    text: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.level:8} {self.text}" + (f"\n{'':8} fix: {self.fix}" if self.fix else "")


def problem(error: RadioError | UserError) -> Finding:
    """Both kinds of error give the cause, a semicolon and the fix."""
    cause, _, fix = str(error).partition("; ")
    return Finding("PROBLEM", cause, fix)


def of_warnings(where: str, warnings: Iterable[str]) -> Iterator[Finding]:
    for reason in warnings:
        if advice := ADVICE.get(reason):
            yield Finding(
                "PROBLEM" if reason in COUNT_LOST else "warning", f"{where}, {advice.cause}", advice.remedy
            )
