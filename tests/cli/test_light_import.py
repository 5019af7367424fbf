"""The command's own import of scikit-learn."""

import subprocess
import sys

from tests.support.program import FIXTURES


def test_the_libraries_that_dbscan_is_imported_without_still_work_afterwards():
    script = """
import sys
from sniffd.cli.light_import import import_dbscan
import_dbscan()
from sklearn.cluster import DBSCAN
DBSCAN().fit([[0.0]])
assert not {"scipy.stats", "pandas"} & sys.modules.keys()
from sklearn import covariance, isotonic, preprocessing
assert isotonic.check_increasing([1, 2, 3, 4], [1, 3, 5, 9])
assert covariance.MinCovDet().fit([[1], [2], [4], [3], [7]]).location_ > 1
assert preprocessing.PowerTransformer("box-cox").fit([[1], [2], [4]]).lambdas_ < 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_beside_another_thread_it_changes_nothing():
    script = """
import sys, threading
from sniffd.cli.light_import import import_dbscan
threading.Thread(target=threading.Event().wait, daemon=True).start()
import_dbscan()
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_python_program_gets_the_usual_import():
    script = """
import sys, sniffd
list(sniffd.count(sys.argv[1]))
assert "sklearn.cluster" in sys.modules and "sniffd.cli.light_import" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, FIXTURES / "crowd.pcap.gz"], check=True)
