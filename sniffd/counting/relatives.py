"""Compares each cluster with those that could be the same phone under another signature or address."""

import numpy as np

from sniffd.counting.features import by_family, by_rates_and_vendors, has_ht, is_five_ghz
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.observations import Observations
from sniffd.counting.pairs import Cues, repeats_previous_gap
from sniffd.frames.records import SEQUENCE_NUMBERS

_SAME_PLACE_DB = 4.0
_SMALL_SEQUENCE_STEP = 200


def is_secondary(observations: Observations) -> Mask:
    """Phones send these besides their main signature, to which they may bear no likeness."""
    return is_five_ghz(observations.signatures) | ~has_ht(observations.signatures)


def relative_cues(observations: Observations, clusters: Groups, level_dbm: Floats) -> Cues:
    """For each cluster. `level_dbm` has one signal for each observation."""
    first = clusters.first_rows
    level, certain, features = (
        clusters.mean(level_dbm),
        observations.certain[first],
        observations.features[first],
    )
    families, secondary = by_family(observations.signatures[first]), is_secondary(observations)[first]
    ht_free = by_rates_and_vendors(observations.signatures[first]).labels
    everyone = np.zeros(len(first), np.intp)

    def closeness(other: Indices) -> Floats:
        return np.asarray((other >= 0) / (1 + ((level - level[other]) / _SAME_PLACE_DB) ** 2))

    relative = _nearest(level, families.labels, ~certain)
    address, main = _nearest(level, families.labels, certain), _nearest(level, everyone, ~secondary)
    near_main = closeness(main) * secondary
    mains = len(secondary) - (secondaries := int(secondary.sum()))
    same_features = np.bincount(features, clusters.sizes * ~certain)[features]
    return {
        "relatives.count": families.sum(~certain)[families.labels] - 1,
        "relatives.nearest": closeness(relative),
        "relatives.scans_of_nearest": clusters.sizes[relative] * (relative >= 0),
        "relatives.scans_split_off": same_features - clusters.sizes,
        **_carried_over(observations, clusters, families.labels),
        "relatives.certain_count": families.sum(certain)[families.labels],
        "relatives.nearest_certain": closeness(address),
        "relatives.five_ghz": is_five_ghz(observations.signatures[first]),
        "relatives.secondary": secondary,
        "relatives.nearest_main": near_main,
        "relatives.like_main": near_main * (ht_free[main] == ht_free),
        "relatives.main_per_secondary": secondary * mains / max(secondaries, 1),
        "relatives.main_count": secondary * mains,
    }


def _nearest(level: Floats, group: Indices, eligible: Mask) -> Indices:
    """For each cluster, the other eligible one of its group with the nearest signal, or -1."""
    order = np.lexsort([level, group])
    places, own = eligible[order].nonzero()[0], order.argsort()
    padded = np.concatenate([order[places], [-1, -1]])
    candidates = padded.take([places.searchsorted(own) - 1, places.searchsorted(own, "right")])
    distance = np.where(
        (candidates >= 0) & (group[candidates] == group), abs(level[candidates] - level), np.inf
    )
    return np.where(distance.min(axis=0) < np.inf, np.where(distance[0] <= distance[1], *candidates), -1)


def _carried_over(observations: Observations, clusters: Groups, family: Indices) -> Cues:
    """How often a sequence number or a timer goes on into the family's next scan, in another cluster."""
    order = np.argsort(family[clusters.labels], kind="stable")
    cluster, step = clusters.labels[order], np.diff(observations.sequence[order]) % SEQUENCE_NUMBERS
    same_family = np.diff(family[cluster]) == 0
    crosses = same_family & (np.diff(cluster) != 0)

    def by_cluster(values: Floats | Mask) -> Floats:
        sums = (np.bincount(end, crosses * values, len(clusters)) for end in (cluster[1:], cluster[:-1]))
        return np.asarray(np.add(*sums))

    small_step = ((step > 0) & (step <= _SMALL_SEQUENCE_STEP)).astype(np.float64)
    same_gap = repeats_previous_gap(np.diff(observations.start[order]), same_family)
    return {
        "relatives.sequence_carried_over": by_cluster(small_step - _SMALL_SEQUENCE_STEP / SEQUENCE_NUMBERS),
        "relatives.timer_carried_over": 5 * by_cluster(same_gap) / clusters.sizes,
    }
