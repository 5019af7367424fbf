"""Writes a study's results: a table for programs, and a report for people."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from sniffd.capture.frames.ht import HT_PRESENT
from sniffd.core.user_files import writing
from sniffd.core.version import __version__
from sniffd.counting.groups import Floats
from sniffd.research.evaluation.study import published
from sniffd.research.evaluation.study.claims import CLAIMS, MARGIN, judge
from sniffd.research.evaluation.study.dataset import Device
from sniffd.research.evaluation.study.experiments import MEASURES, SCENES_PER_SIZE, Results
from sniffd.research.evaluation.study.features import SETUPS
from sniffd.research.evaluation.study.importance import Importances
from sniffd.research.evaluation.study.methods import ALGORITHM_TITLES, HEADLINE_METHODS

log = logging.getLogger(__name__)

RESULTS_FORMAT = 1

_FEATURES_SHOWN = 5
_OTHER_READINGS = {"dbscan": "dbscan_knee", "optics": "optics_large"}


def write_results(path: Path, results: Results) -> None:
    with writing(path), path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["setup", "algorithm", "devices", *MEASURES, "format_version"])
        for key in results.scores:
            writer.writerow([*key, *(f"{results.mean(*key, one):.2f}" for one in MEASURES), RESULTS_FORMAT])


def write_report(path: Path, devices: Sequence[Device], results: Results, importances: Importances) -> None:
    """The plots are written beside it."""
    whole = results.sizes[-1] == len(devices)
    blocks = [
        "# Clustering probe requests by device",
        f"The experiments of Puig et al. (arXiv:2606.25788), run by sniffd {__version__} on {len(devices)} "
        f"devices. Scores are in percent, and are means over {SCENES_PER_SIZE} scenes. The signal is "
        "simulated: S1 has none, S2 one sensor and S3 three.",
        f"## Scores at {results.sizes[-1]} devices",
        headline_table(results),
        "K-Means is told the number of devices. DBSCAN's ε is chosen by silhouette; the tuned figure "
        "is an upper bound. sniffd's count is its estimate, and the others' is their number of clusters.",
        *(_beside_the_paper(results) if _comparable(devices, results) else ()),
        *_claims(results),
        *_every_setup(results),
        *_frames_per_device(devices),
        *(_accuracy_per_device(devices, results) if whole else ()),
        *_importance(importances),
        *_figures(path.parent, results, importances, _comparable(devices, results)),
    ]
    with writing(path):
        path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def headline_table(results: Results) -> str:
    rows = [
        [ALGORITHM_TITLES[name], setup, *(results.mean(setup, name, results.sizes[-1], m) for m in MEASURES)]
        for setup, name in HEADLINE_METHODS
    ]
    return _table(["Method", "Setup", "Accuracy", "Precision", "Recall", "Devices", "Count error"], rows)


def _comparable(devices: Sequence[Device], results: Results) -> bool:
    return published.are_the_papers(devices) and results.sizes[-1] == len(devices)


def _beside_the_paper(results: Results) -> list[str]:
    size = results.sizes[-1]

    def both(setup: str, name: str, measure: str = "accuracy", size: int = size) -> Floats:
        ours = (name, _OTHER_READINGS.get(name, name))
        return np.array([results.mean(setup, algorithm, size, measure) for algorithm in ours])

    rows = [
        [f"{ALGORITHM_TITLES[name]} in {setup}, {measure}", value, *both(setup, name, measure)]
        for (setup, name), values in published.SCORES.items()
        for measure, value in values.items()
    ]
    gains = 100 * (both("S3.3", "dbscan") / both("S3.1", "dbscan") - 1)
    rows.append(["DBSCAN, gain from S3.1 to S3.3", published.GAIN_OF_DECOMPOSING_IN_S3, *gains])
    if len(results.sizes) > 1:
        means = np.mean([both("S1.3", "dbscan", size=size) for size in results.sizes], axis=0)
        rows.append(["DBSCAN in S1.3, mean over sizes", published.MEAN_DBSCAN_ACCURACY_IN_S1_3, *means])
    return [
        "## Beside the paper",
        _table(["Figure", "Paper", "Here", "Other reading"], rows),
        "The other reading fills the paper's gaps differently: "
        + "; ".join(ALGORITHM_TITLES[name] for name in _OTHER_READINGS.values())
        + ".",
    ]


def _claims(results: Results) -> list[str]:
    rows = []
    for claim in CLAIMS:
        for algorithm in claim.algorithms:
            change, *tallies, verdict = judge(claim, algorithm, results)
            rows.append([claim.text, ALGORITHM_TITLES[algorithm], f"{change:+z.1f}", *tallies, verdict])
    return [
        "## The paper's claims",
        "Each comparison is of two setups that differ in one thing, at one size. The change is in points of "
        f"accuracy, and one of less than {MARGIN:g} counts neither for nor against.",
        _table(["Claim", "Method", "Mean change", "For", "Against", "Of", "Verdict"], rows),
    ]


def _every_setup(results: Results) -> list[str]:
    described = {
        setup.name: f"{'decomposed' if setup.decomposed else 'raw'} HT{', IFAT' if setup.ifat else ''}"
        for setup in SETUPS
    }
    rows = [
        [setup, described.get(setup, ""), ALGORITHM_TITLES[name]]
        + [
            results.mean(setup, name, size, one)
            for one in ("accuracy", "count_error")
            for size in results.sizes
        ]
        for setup, name, size in results.scores
        if size == results.sizes[0]
    ]
    columns = [f"{one} at {size}" for one in ("Accuracy", "Count error") for size in results.sizes]
    return ["## Every setup and size", _table(["Setup", "Features", "Method", *columns], rows)]


def _frames_per_device(devices: Sequence[Device]) -> list[str]:
    header = ["Device", "Frames", "HT capabilities information (frames)"]
    rows: list[list[object]] = [[_as_text(one.name), len(one.probes), _ht_values(one)] for one in devices]
    if published.are_the_papers(devices):
        header += ["Model", "Frames in the paper"]
        rows = [[*row, *published.DEVICES[one.name][:2]] for row, one in zip(rows, devices, strict=True)]
    return ["## Table II. Frames per device", _table(header, rows)]


def _ht_values(device: Device) -> str:
    frames = Counter(probe.signature.ht_info for probe in device.probes).most_common()
    return ", ".join(f"{f'{info ^ HT_PRESENT:#06x}' if info else 'none'} ({count})" for info, count in frames)


def _accuracy_per_device(devices: Sequence[Device], results: Results) -> list[str]:
    matched = {
        f"{ALGORITHM_TITLES[name]}, {setup}": np.mean(
            [score.matched for score in results.scores[setup, name, len(devices)]], axis=0
        )
        for setup, name in HEADLINE_METHODS
        if name in ("dbscan", "sniffd")
    }
    if published.are_the_papers(devices):
        matched["The paper"] = np.array([published.DEVICES[device.name].matched for device in devices])
    rows = [
        [_as_text(device.name), *(100 * frames[number] / len(device.probes) for frames in matched.values())]
        for number, device in enumerate(devices)
    ]
    return ["## Table V. Accuracy per device", _table(["Device", *matched], rows)]


def _importance(importances: Importances) -> list[str]:
    def names(shares: Mapping[str, float]) -> list[str]:
        leading = Counter(shares).most_common(_FEATURES_SHOWN)
        unused = [name for name, share in shares.items() if not share]
        return [", ".join(f"{name} ({share:.0f})" for name, share in leading), ", ".join(unused)]

    rows = [[setup, *names(shares)] for setup, shares in importances.items()]
    return [
        "## Feature importance",
        "A random forest on the first scene of the largest size, with the features that the paper discards.",
        _table(["Setup", "Leading features (%)", "Unused"], rows),
    ]


def _figures(folder: Path, results: Results, importances: Importances, compare: bool) -> list[str]:
    if find_spec("matplotlib") is None:
        log.warning('the report has no plots; for them, run `pip install ".[plot]"` in the sniffd folder')
        return []

    from sniffd.research.evaluation.study.figures import draw_figures

    drawn = draw_figures(folder, results, importances, compare)
    return ["## Figures", *(f"![{title}]({name})" for name, title in drawn.items())]


def _as_text(name: str) -> str:
    """A file's name, with nothing left in it that Markdown would act on."""
    printable = "".join(character if character.isprintable() else "?" for character in name)
    return re.sub(r"([\\`*_\[\]<>|&~$:])", r"\\\1", printable)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, padded so that it also reads well as plain text."""
    cells = [
        header,
        *([f"{one:z.1f}" if isinstance(one, float) else str(one) for one in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
