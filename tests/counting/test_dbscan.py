import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from sniffd.counting.dbscan import dbscan


@given(st.lists(st.tuples(*[st.integers(-20, 20)] * 3), min_size=1, max_size=60))
def test_the_clusters_are_those_of_scikit_learn(points):
    ours = dbscan(np.array(points, np.int32), 8)
    theirs = DBSCAN(eps=8, min_samples=1, metric="chebyshev").fit_predict(points)
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)
