"""The simpler counting rules that sniffd is measured against."""

import numpy as np

from sniffd.counting.window import BurstTable
from sniffd.evaluation.study.clustering import MIN_SAMPLES, Points
from sniffd.evaluation.study.features import header_columns, standardised
from sniffd.evaluation.study.scores import count_clusters
from sniffd.frames.records import Signature

# In standard deviations. It has the least error on the fitted days of docs/accuracy.md.
PAPERS_EPS = 0.2


def baseline_counts(bursts: BurstTable, min_rssi_dbm: int) -> dict[str, int]:
    """Each rule gets sniffd's signal limit, applied burst by burst."""
    near = in_range(bursts, min_rssi_dbm)
    return {
        "addresses": count_addresses(near),
        "signatures": count_signatures(near),
        "paper's DBSCAN": count_clusters(papers_points(near).dbscan(PAPERS_EPS)) if len(near) else 0,
    }


def in_range(bursts: BurstTable, min_rssi_dbm: int) -> BurstTable:
    return np.compress(~(bursts["rssi_dbm"] < min_rssi_dbm), bursts)


def count_addresses(bursts: BurstTable) -> int:
    return len(np.unique(bursts["address"]))


def count_signatures(bursts: BurstTable) -> int:
    """One device for each signature among the local addresses, and one for each universal address."""
    local = bursts["local"]
    return len(np.unique(bursts["signature"][local], axis=0)) + count_addresses(bursts[~local])


def papers_points(bursts: BurstTable) -> Points:
    """Setup S2.3. Each burst stands in for its frames, and a universal address for its maker's prefix."""
    frames = np.repeat(bursts, np.minimum(bursts["frames"], MIN_SAMPLES))  # that many make a core point
    signatures = list(map(Signature._make, frames["signature"].tolist()))
    makers = np.where(frames["local"], 0, frames["address"])
    columns = header_columns(signatures, frames["ssid"].tolist(), makers.tolist(), decomposed=True)
    return Points(standardised({**columns, "rssi": np.nan_to_num(frames["rssi_dbm"])}))
