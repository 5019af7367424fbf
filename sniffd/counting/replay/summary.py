"""What was in doubt during a replay, said once at its end."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from sniffd.core.reasons import ADVICE, Reason
from sniffd.core.tick import Tick

log = logging.getLogger(__name__)


def with_summary(ticks: Iterable[Tick], gaps_expected: bool = False) -> Iterator[Tick]:
    """Passes the ticks on, and logs their warnings after the last."""
    warned: Counter[str] = Counter()
    total = 0
    for tick in ticks:
        if not (gaps_expected and Reason.NOT_LISTENING in tick.warnings):
            warned.update(tick.warnings)
            total += 1
        yield tick
    # Every capture starts with a partial window, so that alone is not worth a word.
    if warned.keys() - {Reason.PARTIAL_WINDOW}:
        lines = [
            f"  {reason}, in {warned[reason]:,} of {total:,} ticks: {ADVICE[reason]}"
            for reason in Reason
            if warned[reason]
        ]
        log.warning("some counts are in doubt:\n%s", "\n".join(lines))
