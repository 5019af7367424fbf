"""Errors by day. The errors of one day go together, so it takes several days to tell a gain from noise."""

from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

import numpy as np

from sniffd.counting.groups import Floats, Groups

Row = dict[str, str | float | None]

DECIMALS = 4
_RESAMPLES, _CONFIDENCE = 2000, 0.95


def day_of(time: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(time, zone).date().isoformat()


def day_rows(days: Sequence[str], errors: Mapping[str, Floats]) -> list[Row]:
    """Each method's mean error on each day. `days` and each of the errors have an entry for each count."""
    by_day = Groups(np.array(days))
    means = {method: by_day.mean(each).round(DECIMALS).tolist() for method, each in errors.items()}
    return [
        {
            "day": days[first],
            "counts": int(by_day.sizes[day]),
            **{name: each[day] for name, each in means.items()},
        }
        for day, first in enumerate(by_day.first_rows)
    ]


def intervals(days: Sequence[str], errors: Mapping[str, Floats]) -> dict[str, Row]:
    """For each method, where its mean error may lie on other days, and its excess over the first method's.

    These are 95% intervals from drawing whole days at random (the bootstrap). One day gives none.
    """
    by_day, first = Groups(np.array(days)), next(iter(errors.values()))
    drawn = np.random.default_rng(0).integers(len(by_day), size=(_RESAMPLES, len(by_day)))

    def interval(name: str, values: Floats) -> Row:
        means = by_day.sum(values)[drawn].sum(axis=1) / by_day.sizes[drawn].sum(axis=1)
        ends = np.quantile(means, [(1 - _CONFIDENCE) / 2, (1 + _CONFIDENCE) / 2]).round(DECIMALS).tolist()
        return dict(
            zip([f"{name}_low", f"{name}_high"], ends if len(by_day) > 1 else [None, None], strict=True)
        )

    return {
        method: interval("error", each) | interval("excess", each - first) for method, each in errors.items()
    }
