"""The clusters are scikit-learn's, over HT capabilities, IFAT and signal, and they decide the count."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from tests.support.frames import BODY, probe_frame
from tests.support.windows import clusters, estimate


def scans(first, dbm=-50, ifat=0.002, body=BODY):
    return [
        probe_frame(first + 30 * n + ifat * frame, first + 30 * n, dbm, body)
        for n in range(5)
        for frame in (0, 1)
    ]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"dbm": -55}, 1),
        ({"dbm": -75}, 2),
        ({"ifat": 0.02}, 1),
        ({"ifat": 0.9}, 2),
        ({"body": BODY.replace(b"\x2d\x01\x17", b"\xad\x01\x17")}, 2),
        ({"body": BODY.replace(b"\x2d\x01\x17", b"\x21\x41\x17")}, 1),
    ],
    ids=["a near signal", "a far signal", "a near IFAT", "a far IFAT", "an HT subfield", "power saving"],
)
def test_what_splits_a_cluster(other, expected):
    assert len(set(clusters(scans(1) + scans(11, **other)))) == expected


def test_it_is_scikit_learn_that_decides_the_count(monkeypatch):
    two = scans(1) + scans(11, dbm=-75)
    assert estimate(two, limit=-128).devices == 2
    monkeypatch.setattr(DBSCAN, "fit_predict", lambda self, graph: np.arange(graph.shape[0]))
    assert estimate(two, limit=-128).devices == 10
    monkeypatch.setattr(DBSCAN, "fit_predict", lambda self, graph: np.zeros(graph.shape[0], int))
    assert len(set(clusters(two))) == 1
