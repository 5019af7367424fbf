"""The paper's figures 2 to 5, and the feature importance. They need the `plot` extra."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sniffd.core.user_files import writing
from sniffd.research.evaluation.study.experiments import Results
from sniffd.research.evaluation.study.features import SETUPS
from sniffd.research.evaluation.study.importance import Importances
from sniffd.research.evaluation.study.methods import (
    ALGORITHM_TITLES,
    BEST_SETUP,
    HEADLINE_METHODS,
    PAPERS_ALGORITHMS,
)
from sniffd.research.evaluation.study.published import SCORES
from sniffd.research.evaluation.study.scenes import SCENARIO_TITLES

_COLOURS = {"kmeans": "#d97706", "dbscan": "#2563eb", "optics": "#059669"}
_MARKERS = {"kmeans": "^", "dbscan": "o", "optics": "v"}  # hollow and unlike, since lines may coincide
_MEASURE_COLOURS = {"accuracy": "#1e3a8a", "precision": "#3b82f6", "recall": "#bfdbfe"}


def draw_figures(folder: Path, results: Results, importances: Importances, compare: bool) -> dict[str, str]:
    """Returns the title of each file. `compare` marks the published scores."""
    figures = {
        f"figure-{number}.png": (f"Figure {number}. Accuracy with {title}", _accuracy(results, scenario))
        for number, (scenario, title) in enumerate(SCENARIO_TITLES.items(), 2)
    }
    figures["figure-5.png"] = f"Figure 5. Scores at {results.sizes[-1]} devices", _scores(results, compare)
    figures["importance.png"] = "Feature importance by random forest", _importance(importances)
    for name, (title, figure) in figures.items():
        figure.suptitle(title)
        with writing(folder / name):
            figure.savefig(folder / name, dpi=130)
    return {name: title for name, (title, _) in figures.items()}


def _accuracy(results: Results, scenario: str) -> Figure:
    figure, sizes = Figure(figsize=(11, 4.8), layout="constrained"), results.sizes
    panels = figure.subplots(1, 2, sharey=True)
    for setup in (setup for setup in SETUPS if setup.scenario == scenario):
        for algorithm in PAPERS_ALGORITHMS:
            accuracies = [results.mean(setup.name, algorithm, size) for size in sizes]
            label = ALGORITHM_TITLES[algorithm] + (" with IFAT" if setup.ifat else "")
            style, axes = _MARKERS[algorithm] + ("--" if setup.ifat else "-"), panels[int(setup.decomposed)]
            axes.plot(sizes, accuracies, style, c=_COLOURS[algorithm], mfc="none", ms=9, label=label)
    for axes, title in zip(panels, ("Raw HT capabilities", "Decomposed HT capabilities"), strict=True):
        axes.plot(sizes, [results.mean(scenario, "sniffd", size) for size in sizes], "ks-", label="sniffd")
        axes.set(title=title, xlabel="Devices", xticks=sizes, ylim=(0, 103))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Accuracy (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    return figure


def _scores(results: Results, compare: bool) -> Figure:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    axes = figure.subplots()
    methods = [method for method in HEADLINE_METHODS if method[0] == BEST_SETUP or method == ("S3", "sniffd")]
    middles, marks = np.arange(len(methods)), []
    for shift, (measure, colour) in enumerate(_MEASURE_COLOURS.items(), -1):
        places = middles + shift * 0.27
        heights = [results.mean(*method, results.sizes[-1], measure) for method in methods]
        bars = axes.bar(places, heights, 0.25, color=colour, label=measure.capitalize())
        axes.bar_label(bars, fmt="%.1f", padding=3)
        marks += [
            (at, SCORES[one][measure]) for at, one in zip(places, methods, strict=True) if one in SCORES
        ]
    if compare:
        axes.plot(*zip(*marks, strict=True), "D", color="#dc2626", label="The paper")
    axes.set_xticks(middles, [f"{ALGORITHM_TITLES[algorithm]}\n{setup}" for setup, algorithm in methods])
    axes.set(ylabel="Percent", ylim=(0, 108))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _importance(importances: Importances) -> Figure:
    figure = Figure(figsize=(12, 9), layout="constrained")
    panels = figure.subplots(2, len(SCENARIO_TITLES), sharex=True, height_ratios=(1, 2)).T.flat
    for axes, (setup, shares) in zip(panels, importances.items(), strict=True):
        ranked = sorted(shares, key=shares.__getitem__)
        axes.barh(ranked, [shares[name] for name in ranked], color=_COLOURS["dbscan"])
        axes.set(title=setup, ymargin=0.01)
    figure.supxlabel("Share of the decrease in impurity (%)")
    return figure
