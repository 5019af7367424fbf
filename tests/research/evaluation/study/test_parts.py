"""The study's measures, algorithms, features and scenes, each against a known answer."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, OPTICS
from sklearn.metrics import adjusted_rand_score

from sniffd.capture.frames.decode import decode
from sniffd.research.evaluation.study.claims import CLAIMS, judge
from sniffd.research.evaluation.study.clustering import NOISE, Points
from sniffd.research.evaluation.study.dataset import Device
from sniffd.research.evaluation.study.experiments import Results, scenes_of, sizes_to_run
from sniffd.research.evaluation.study.features import SETUPS, SceneFeatures
from sniffd.research.evaluation.study.methods import scene_window, score_papers_methods, score_sniffd
from sniffd.research.evaluation.study.scenes import Scene, make_scene, shadowing_db
from sniffd.research.evaluation.study.scores import Score, score
from tests.support.frames import START, probe_frame

SETUP = {setup.name: setup for setup in SETUPS}


def device(number, seconds):
    probes = [decode(probe_frame(address=number))._replace(time=second) for second in seconds]
    return Device(str(number), probes)


def blobs(seed):
    """Three groups of different density, in which many rows are equal."""
    rng = np.random.default_rng(seed)
    groups = [rng.normal(centre, width, (40, 2)) for centre, width in ((0, 0.1), (5, 0.3), (10, 0.5))]
    return np.repeat(np.concatenate(groups), rng.integers(1, 4, 120), axis=0)


def test_scores_by_hand():
    truth = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 2])
    labels = np.array([7, 7, 7, NOISE, 7, 3, 3, NOISE, NOISE, NOISE])
    result = score(truth, labels)
    assert result.matched.tolist() == [3, 2, 0]
    assert result.accuracy == 50
    assert result.precision == pytest.approx(100 * (3 / 4 + 1 + 0) / 3)
    assert result.recall == pytest.approx(100 * (3 / 4 + 2 / 3 + 0) / 3)
    assert (result.counted, result.count_error) == pytest.approx((2, 100 / 3))


def test_matching_is_optimal_where_greedy_is_not():
    assert score(np.array([0] * 9 + [1] * 4), np.array([0] * 5 + [1] * 4 + [0] * 4)).matched.tolist() == [
        4,
        4,
    ]


def test_all_noise_scores_nothing():
    result = score(np.array([0, 1]), np.full(2, NOISE))
    assert (result.accuracy, result.precision, result.recall, result.counted) == (0, 0, 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_paths_agree_with_scikit_learn(seed):
    rows = blobs(seed)
    assert (Points(rows).optics() == OPTICS(min_samples=5, xi=0.2).fit_predict(rows)).all()
    assert (
        adjusted_rand_score(Points(rows).dbscan(0.4), DBSCAN(eps=0.4, min_samples=5).fit_predict(rows)) == 1
    )


@pytest.mark.parametrize("rule", [Points.silhouette_radius, Points.knee_radius])
def test_each_rule_for_the_radius_finds_the_groups_without_labels(rule):
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 3
    points = Points(np.concatenate([rng.normal(10 * truth[:, None], 1, (300, 2)), [[60, 0], [0, 60]]]))
    labels = points.dbscan(rule(points))
    assert score(truth, labels[:300]).accuracy > 95
    assert (labels[300:] == NOISE).all()


def test_tuning_on_the_labels_finds_the_radius_that_the_other_rules_miss():
    """Two pairs of close devices look like two clusters to the silhouette. Only the labels tell four."""
    truth = np.arange(200) % 4
    rows = np.random.default_rng(0).normal(np.array([0, 1, 50, 51])[truth, None], 0.1, (200, 2))
    scores = score_papers_methods(Points(rows), truth)
    assert (scores["dbscan"].accuracy, scores["dbscan_tuned"].accuracy) == (50, 100)
    assert scores["dbscan_knee"].accuracy < 100


def test_sniffd_is_scored_by_the_clusters_that_the_daemon_forms():
    """Identical phones 3 dB apart are one cluster to DBSCAN, however many devices are counted in it."""
    phases = [3, 11, 14, 25, 31, 42, 47, 56]
    scans = [decode(probe_frame(60 * (scan // 8) + phases[scan % 8], address=scan)) for scan in range(40)]
    truth = np.arange(40) % 8
    rssi_dbm = {"S2": (-40.0 - 3 * truth)[:, None]}
    result = score_sniffd(
        Scene([scan._replace(time=scan.time - START) for scan in scans], truth, rssi_dbm), "S2"
    )
    assert result.counted > 2
    assert result.accuracy == 100 / 8


def test_the_setups_are_those_of_table_iii():
    assert list(SETUP) == [f"S{scenario}.{number}" for scenario in (1, 2, 3) for number in (1, 2, 3, 4)]
    features = SceneFeatures(make_scene([device(1, [0, 1])], np.random.default_rng(0)))
    plain, full = (set(features.columns(SETUP[name])) for name in ("S1.1", "S3.4"))
    assert plain == {"ht_caps", "ampdu", "htex_caps", "oui", "oui_from_mac", "ssid"}
    assert plain - full == {"ht_caps"}
    assert {name for name in full - plain if name[:3] != "ht_"} == {"ifat", "rssi_1", "rssi_2", "rssi_3"}


def test_every_frame_gets_the_mean_ifat_of_its_burst():
    scene = make_scene([device(1, [0, 0.02, 0.06, 9, 9.5, 20])], np.random.default_rng(0))
    assert SceneFeatures(scene).columns(SETUP["S1.2"])["ifat"] == pytest.approx([0.03] * 3 + [0.5] * 2 + [0])


def test_shadowing_follows_the_papers_cubic_and_stays_positive():
    assert shadowing_db(np.array([0, 2, 5])) == pytest.approx([0.4745, 0.5355, 1.3575])
    assert shadowing_db(np.linspace(0, 10)).min() > 0


def test_sniffd_sees_each_burst_once_for_each_sniffer():
    scene = make_scene([device(1, [0, 0.1, 90]), device(2, [0, 0.1, 0.2])], np.random.default_rng(0))
    window, rows = scene_window(scene, "S3")
    assert np.bincount(window.bursts["sensor"]).tolist() == [3, 3, 3]
    assert adjusted_rand_score(window.bursts["address"][rows], scene.truth) == 1
    assert np.isnan(scene_window(scene, "S1")[0].bursts["rssi_dbm"]).all()


def test_sizes_and_five_subsets():
    assert [sizes_to_run(22, None), sizes_to_run(10, None), sizes_to_run(22, 7)] == [
        [5, 10, 15, 22],
        [5, 10],
        [7],
    ]
    scenes = scenes_of([device(number, [0]) for number in range(22)], 5)
    subsets = {frozenset(probe.address for probe in scene.probes) for scene in scenes}
    assert [len(subset) for subset in subsets] == [5] * 5


@pytest.mark.parametrize(
    ("gain", "verdict"), [(5, "holds"), (0.5, "no difference on average"), (-5, "the reverse")]
)
def test_a_claim_is_judged_by_the_scores(gain, verdict):
    scores = {
        (setup.name, "dbscan"): Score(80 + gain * setup.decomposed, 0, 0, 0, 0, np.zeros(5))
        for setup in SETUPS
    }
    assert judge(CLAIMS[0], "dbscan", Results([scores])).verdict == verdict
