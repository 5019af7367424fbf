"""The simpler counting rules that sniffd is measured against."""

from collections.abc import Callable

import numpy as np

from sniffd.counting.window import BurstTable
from sniffd.evaluation.study.clustering import MIN_SAMPLES, Points
from sniffd.evaluation.study.features import header_columns, standardised
from sniffd.evaluation.study.scores import count_clusters
from sniffd.frames.records import Signature


def baseline_counts(bursts: BurstTable, min_rssi_dbm: int) -> dict[str, int]:
    """Each rule gets the signal limit that sniffd has, burst by burst."""
    near = bursts[~(bursts["rssi_dbm"] < min_rssi_dbm)]
    return {name: rule(near) for name, rule in _RULES.items()}


def _addresses(bursts: BurstTable) -> int:
    return len(np.unique(bursts["address"]))


def _signatures(bursts: BurstTable) -> int:
    """One device for each signature among the random addresses, and one for each factory address."""
    local = bursts["local"]
    return len(np.unique(bursts["signature"][local], axis=0)) + _addresses(bursts[~local])


def _papers_dbscan(bursts: BurstTable) -> int:
    """Setup S2.3. A window holds no frames and no makers, so bursts and factory addresses stand in."""
    if not len(bursts):
        return 0
    frames = np.repeat(bursts, np.minimum(bursts["frames"], MIN_SAMPLES))  # more would be no denser
    signatures = list(map(Signature._make, frames["signature"].tolist()))
    makers = np.where(frames["local"], 0, frames["address"])
    columns = header_columns(signatures, frames["ssid"].tolist(), makers.tolist(), decomposed=True)
    points = Points(standardised({**columns, "rssi": np.nan_to_num(frames["rssi_dbm"])}))
    return count_clusters(points.dbscan(points.knee_radius()))


_RULES: dict[str, Callable[[BurstTable], int]] = {
    "addresses": _addresses,
    "signatures": _signatures,
    "paper's DBSCAN": _papers_dbscan,
}
