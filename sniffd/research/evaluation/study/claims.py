"""Tests the paper's claims, on pairs of setups that differ in one thing only."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from sniffd.research.evaluation.study.experiments import Results
from sniffd.research.evaluation.study.features import SETUPS

MARGIN = 1.0  # in points of accuracy; a smaller change counts as none

_DBSCANS = ("dbscan", "dbscan_tuned", "dbscan_knee")


class Claim(NamedTuple):
    text: str
    pairs: Sequence[tuple[str, str]]  # the setup without the feature, and the one with it
    direction: int  # 1 if the accuracy is said to rise, -1 if to fall
    algorithms: Sequence[str] = ("kmeans", *_DBSCANS, "optics")


class Finding(NamedTuple):
    change: float  # the mean over pairs and sizes, in points of accuracy
    agreeing: int
    disagreeing: int
    comparisons: int
    verdict: str


def _pairs(field: str, without: str | bool, added: str | bool) -> list[tuple[str, str]]:
    plain = [setup for setup in SETUPS if getattr(setup, field) == without]
    richer = [setup for setup in SETUPS if getattr(setup, field) == added]
    return [(one.name, other.name) for one, other in zip(plain, richer, strict=True)]


CLAIMS = (
    Claim("Decomposing HT helps", _pairs("decomposed", False, True), 1),
    Claim("IFAT hurts DBSCAN", _pairs("ifat", False, True), -1, _DBSCANS),
    Claim("One sensor beats none", _pairs("scenario", "S1", "S2"), 1),
    Claim("Three sensors beat one", _pairs("scenario", "S2", "S3"), 1),
)


def judge(claim: Claim, algorithm: str, results: Results) -> Finding:
    changes = [
        results.mean(added, algorithm, size) - results.mean(without, algorithm, size)
        for without, added in claim.pairs
        for size in results.sizes
    ]
    agreeing = sum(change * claim.direction >= MARGIN for change in changes)
    disagreeing = sum(change * claim.direction <= -MARGIN for change in changes)
    if (support := fmean(changes) * claim.direction) >= MARGIN:
        verdict = "holds on average" if disagreeing else "holds"
    else:
        verdict = "the reverse" if support <= -MARGIN else "no difference on average"
    return Finding(fmean(changes), agreeing, disagreeing, len(changes), verdict)
