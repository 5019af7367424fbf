"""Scores every method on one scene: the paper's, the exact signature, and sniffd's own."""

from collections.abc import Sequence

import numpy as np

from sniffd.capture.frames.records import Probe
from sniffd.counting.clusters.dbscan import find_clusters
from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.estimator import Estimator
from sniffd.counting.groups import Indices
from sniffd.counting.model import shipped_model
from sniffd.counting.window.alignment import align
from sniffd.counting.window.rolling import WindowView, tabulate
from sniffd.counting.window.tokens import Tokenizer
from sniffd.research.evaluation.study.clustering import Points
from sniffd.research.evaluation.study.features import SETUPS, SceneFeatures, numbered, standardised
from sniffd.research.evaluation.study.scenes import SENSOR_PLACES, Scene, gather_bursts
from sniffd.research.evaluation.study.scores import Score, score
from sniffd.settings.counting import FilterSettings

_LARGE_SHARE = 0.05  # the paper gives no least size of a cluster; this one comes near its OPTICS scores

ALGORITHM_TITLES = {
    "kmeans": "K-Means",
    "dbscan": "DBSCAN",
    "dbscan_knee": "DBSCAN, ε at the knee",
    "dbscan_tuned": "DBSCAN, ε tuned on the labels",
    "optics": "OPTICS",
    "optics_large": f"OPTICS, clusters of {_LARGE_SHARE:.0%} or more",
    "signature": "Exact signature",
    "sniffd": "sniffd",
}
PAPERS_ALGORITHMS = ("kmeans", "dbscan", "optics")
BEST_SETUP = "S3.3"  # the paper's
HEADLINE_METHODS = [
    *((BEST_SETUP, algorithm) for algorithm in ("kmeans", "optics", "dbscan", "dbscan_tuned")),
    ("S1", "signature"),
    *((scenario, "sniffd") for scenario in SENSOR_PLACES),
]

SceneScores = dict[tuple[str, str], Score]  # by setup and algorithm


def score_scene(scene: Scene) -> SceneScores:
    features = SceneFeatures(scene)
    scores: SceneScores = {}
    for setup in SETUPS:
        points = Points(standardised(features.columns(setup)))
        scores |= {(setup.name, name): one for name, one in score_papers_methods(points, scene.truth).items()}
    identities = zip(features.universal_addresses, scene.probes, strict=True)
    exact = numbered(address or probe.signature for address, probe in identities)
    scores["S1", "signature"] = score(scene.truth, exact)
    return scores | {(scenario, "sniffd"): score_sniffd(scene, scenario) for scenario in SENSOR_PLACES}


def score_papers_methods(points: Points, truth: Indices) -> dict[str, Score]:
    sweep = points.dbscan_sweep
    radii = {
        "dbscan": points.silhouette_radius(),
        "dbscan_knee": points.knee_radius(),
        "dbscan_tuned": max(sweep, key=lambda radius: score(truth, sweep[radius]).accuracy),
    }
    dbscans = {name: score(truth, points.dbscan(radius)) for name, radius in radii.items()}
    return {
        **dbscans,
        "dbscan_tuned": max(dbscans.values(), key=lambda one: one.accuracy),
        "kmeans": score(truth, points.kmeans(truth.max() + 1)),
        "optics": score(truth, points.optics()),
        "optics_large": score(truth, points.optics(_LARGE_SHARE)),
    }


def score_sniffd(scene: Scene, scenario: str) -> Score:
    """The daemon's own clusters and count, with the whole scene as one window."""
    window, burst_of_frame = scene_window(scene, scenario)
    counted = Estimator(FilterSettings().min_rssi_dbm).estimate(window).total.devices
    observations = find_observations([align(window.bursts)], [window.listened_seconds])
    cluster_of_burst = find_clusters(observations, shipped_model().pair_network).labels[observations.of_burst]
    return score(scene.truth, cluster_of_burst[burst_of_frame], counted)


def scene_window(scene: Scene, scenario: str) -> tuple[WindowView, Indices]:
    """What the daemon would hold, and the row of each frame's burst. Radios report whole dBm."""
    readings = scene.rssi_dbm[scenario].round().astype(int).T.tolist()
    heard: list[Sequence[Probe]] = [
        [probe._replace(rssi_dbm=rssi) for probe, rssi in zip(scene.probes, column, strict=True)]
        for column in readings
    ]
    tokenizer = Tokenizer()
    gathered = [gather_bursts(probes, tokenizer) for probes in heard or [scene.probes]]
    bursts = np.concatenate([tabulate(bursts, sensor) for sensor, (bursts, _) in enumerate(gathered)])
    now = scene.probes[-1].time
    return WindowView(now, bursts, listened_seconds=now, degraded=False), gathered[0][1]
