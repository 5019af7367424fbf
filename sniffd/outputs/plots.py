"""Counts over time, as a picture. It needs matplotlib, which is the `plot` extra."""

import logging
import math
import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from sniffd.core.errors import UserError
from sniffd.core.tick import Tick
from sniffd.core.user_files import writing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger(__name__)

SUFFIXES = (".png", ".svg", ".pdf")

_GAP_STEPS = 1.5  # a longer pause than this many usual steps breaks the line
_PANEL_BREAK_SECONDS = 6 * 3600  # days that are weeks apart would each be a sliver on one axis
_MAX_PANELS, _MAX_COLUMNS = 24, 3
_COLOURS = ("#2563eb", "#d97706", "#059669", "#9333ea", "#dc2626", "#64748b")


class Series(NamedTuple):
    """`times` are Unix seconds. `band` holds the low and the high end of the range at each."""

    name: str
    times: Sequence[float]
    values: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None


def estimate_series(ticks: Sequence[Tick]) -> list[Series]:
    """Devices and, with a calibration, people, each with its range. A lost count leaves a gap."""
    ticks = [tick for tick in ticks if not tick.lost]

    def column(field: str) -> list[float]:
        return [getattr(tick, field) for tick in ticks]

    calibrated = any(tick.people is not None for tick in ticks)
    return [
        Series(kind, column("time"), column(kind), (column(f"{kind}_low"), column(f"{kind}_high")))
        for kind in (("devices", "people") if calibrated else ("devices",))
    ]


def check_plot_path(path: Path) -> None:
    """Refuses at once what `plot_over_time` would fail on after long work."""
    if find_spec("matplotlib") is None:
        raise UserError('--plot needs matplotlib; run `pip install ".[plot]"` in the sniffd folder')
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"--plot {path}: the ending names the format; use one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise UserError(f"--plot {path}: there is no folder {path.parent}; create it, or choose another")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UserError(f"--plot {path}: cannot write a file there; choose another name or folder")


def plot_over_time(
    path: Path, series: Sequence[Series], head_counts: Iterable[tuple[float, float]] = (), zone: tzinfo = UTC
) -> None:
    """Draws each series as a line, and each (Unix time, people) of `head_counts` as a dot."""
    check_plot_path(path)

    from matplotlib import rc_context
    from matplotlib.figure import Figure

    stretches = _stretches(sorted(time for line in series for time in line.times))
    if not stretches:
        log.warning("there is nothing to draw, so %s is not written", path)
        return
    counted = sorted(head_counts)
    if counted and not any(start <= time <= end for time, _ in counted for start, end in stretches):
        log.warning("no head count falls within the capture; check their dates, and --timezone")
    columns = min(math.isqrt(len(stretches)), _MAX_COLUMNS)
    rows = math.ceil(len(stretches) / columns)
    # Names are users' text: a $ in one starts no formula.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(8 + 3 * columns, 2 + 2.5 * rows), layout="constrained")
        for number, (start, end) in enumerate(stretches, 1):
            axes = figure.add_subplot(rows, columns, number, sharey=figure.axes[0] if figure.axes else None)
            _draw(axes, series, counted, start, end, zone)
        figure.axes[0].set_ylim(0, max(figure.axes[0].get_ylim()[1], 1))
        keys = {
            name: key
            for axes in figure.axes
            for key, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=4, frameon=False)
        with writing(path):
            figure.savefig(path, dpi=130)


def _stretches(times: Sequence[float]) -> list[tuple[float, float]]:
    """The (start, end) of each panel. Where there would be too many, the longest pauses divide them."""
    if not times:
        return []
    pauses = [(before, after) for before, after in pairwise(times) if after - before > _PANEL_BREAK_SECONDS]
    longest = sorted(pauses, key=lambda pause: pause[0] - pause[1])[: _MAX_PANELS - 1]
    edges = [times[0], *(edge for pause in sorted(longest) for edge in pause), times[-1]]
    return list(zip(edges[::2], edges[1::2], strict=True))


def unbroken_runs(times: Sequence[float]) -> list[slice]:
    """The parts of `times` between gaps and steps back."""
    steps = [after - before for before, after in pairwise(times)]
    longest = _GAP_STEPS * median([step for step in steps if step > 0] or [0])
    breaks = [index for index, step in enumerate(steps, 1) if not 0 <= step <= longest]
    return [slice(*ends) for ends in pairwise([0, *breaks, len(times)]) if times]


def _draw(
    axes: "Axes",
    series: Sequence[Series],
    counted: Sequence[tuple[float, float]],
    start: float,
    end: float,
    zone: tzinfo,
) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    for number, line in enumerate(series):
        colour = _COLOURS[number % len(_COLOURS)]
        for run in unbroken_runs(line.times):
            if start <= line.times[run.start] <= end:
                days = _days(line.times[run])
                marker = "." if len(days) == 1 else ""
                axes.plot(days, line.values[run], color=colour, marker=marker, linewidth=1.4, label=line.name)
                if line.band:
                    low, high = line.band
                    axes.fill_between(days, low[run], high[run], color=colour, alpha=0.18, linewidth=0)
    margin = max((end - start) / 100, 30)
    moments = [time for time, _ in counted]
    if shown := counted[bisect_right(moments, start - margin) : bisect_right(moments, end + margin)]:
        times, people = zip(*shown, strict=True)
        size = 5 if len(shown) < 100 else 2
        axes.plot(_days(times), people, "o", color="#111827", ms=size, clip_on=False, label="head count")
    axes.set_xlim(*_days([start - margin, end + margin]))
    axes.xaxis.set_major_locator(locator := AutoDateLocator(zone, minticks=3, maxticks=9))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=zone, show_offset=False))  # type: ignore[no-untyped-call]
    axes.set_xlabel(f"{zone}, from {datetime.fromtimestamp(start, zone):%a %Y-%m-%d %H:%M}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)


def _days(times: Iterable[float]) -> list[float]:
    """matplotlib counts dates in days since 1970."""
    return [time / 86400 for time in times]
