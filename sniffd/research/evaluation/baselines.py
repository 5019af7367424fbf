"""The simpler counting rules that sniffd is measured against."""

from collections.abc import Iterable

import numpy as np

from sniffd.capture.frames.records import Signature
from sniffd.counting.window.rolling import BurstTable
from sniffd.research.evaluation.study.clustering import MIN_SAMPLES, NOISE, Points
from sniffd.research.evaluation.study.features import header_columns, standardised

# In standard deviations. The paper gives none; this one does best on the training days of docs/accuracy.md.
BEST_EPS = 0.2


def baseline_counts(
    bursts: BurstTable, min_rssi_dbm: int, stations: BurstTable | None = None
) -> dict[str, int]:
    """Each rule gets sniffd's signal limit, applied burst by burst."""
    near = in_range(bursts, min_rssi_dbm)
    counts = {
        "addresses": count_addresses(near),
        "signatures": count_signatures(near),
        "paper's DBSCAN": count_clusters(near, [BEST_EPS])[BEST_EPS],
    }
    if stations is not None:
        joined = in_range(stations, min_rssi_dbm)
        counts["stations"] = count_addresses(joined)
        counts["addresses and stations"] = count_addresses(np.concatenate([near, joined]))
    return counts


def in_range(bursts: BurstTable, min_rssi_dbm: int) -> BurstTable:
    return np.compress(~(bursts["rssi_dbm"] < min_rssi_dbm), bursts)


def count_addresses(bursts: BurstTable) -> int:
    return len(np.unique(bursts["address"]))


def count_signatures(bursts: BurstTable) -> int:
    """One device for each signature among the local addresses, and one for each universal address."""
    local = bursts["local"]
    return len(np.unique(bursts["signature"][local], axis=0)) + count_addresses(bursts[~local])


def count_clusters(bursts: BurstTable, radii: Iterable[float]) -> dict[float, int]:
    """The paper's setup S2.3 at each ε.

    A burst stands in for its frames, and a universal address for its maker.
    """
    if not len(bursts):
        return dict.fromkeys(radii, 0)
    frames = np.repeat(bursts, np.minimum(bursts["frames"], MIN_SAMPLES))  # that many make a core point
    signatures = list(map(Signature._make, frames["signature"].tolist()))
    makers = np.where(frames["local"], 0, frames["address"])
    columns = header_columns(signatures, frames["ssid"].tolist(), makers.tolist(), decomposed=True)
    points = Points(standardised({**columns, "rssi": np.nan_to_num(frames["rssi_dbm"])}))
    return {eps: len(set(points.dbscan(eps).tolist()) - {NOISE}) for eps in radii}
