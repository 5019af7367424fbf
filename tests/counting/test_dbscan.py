"""The clusters are scikit-learn's, over HT capabilities, IFAT and signal."""

import subprocess
import sys

import pytest
from sklearn.cluster import DBSCAN

from sniffd.counting.phones.clustered import ClusteredWindow
from tests.support.frames import BODY, probe_frame
from tests.support.windows import window


def scans(first, dbm=-50, ifat=0.002, body=BODY):
    return [
        probe_frame(first + 30 * n + ifat * frame, first + 30 * n, dbm, body)
        for n in range(5)
        for frame in (0, 1)
    ]


def clusters(frames):
    return len(ClusteredWindow(window(frames).bursts, 300).clusters)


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
    assert clusters(scans(1) + scans(11, **other)) == expected


def test_it_is_scikit_learn_that_splits_them(monkeypatch):
    monkeypatch.setattr(DBSCAN, "fit_predict", lambda self, points: points[:, 0].astype(int) * 0)
    assert clusters(scans(1) + scans(11, dbm=-75)) == 1


def test_the_libraries_that_dbscan_is_imported_without_still_work_afterwards():
    script = """
import sys
from sniffd.counting.clusters.light_import import dbscan_class
dbscan_class()().fit([[0.0]])
assert not {"scipy.stats", "pandas"} & sys.modules.keys()
from sklearn import covariance, isotonic, preprocessing
assert isotonic.check_increasing([1, 2, 3, 4], [1, 3, 5, 9])
assert covariance.MinCovDet().fit([[1], [2], [4], [3], [7]]).location_ > 1
assert preprocessing.PowerTransformer("box-cox").fit([[1], [2], [4]]).lambdas_ < 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)
