"""Every input of the two networks. None names a type of phone.

The first network judges a pair of scans: did one device send both? The second takes those judgements, and
tells how many devices sent each cluster. To add a feature, add an entry here and run `make model`.
Training fits each feature's scale, so any unit will do. NaN stands for a value that is missing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.clusters.signatures import (
    ELEMENT_LISTS,
    EXTENDED_CAPABILITIES,
    RADIO,
    has_ht,
    is_five_ghz,
)
from sniffd.counting.phones.matches import Matches
from sniffd.counting.phones.network import Matrix
from sniffd.counting.phones.pairs import Pairs

Evidence = TypeVar("Evidence")


@dataclass(frozen=True)
class Feature(Generic[Evidence]):
    name: str
    unit: str
    meaning: str
    measure: Callable[[Evidence], NDArray[Any] | float]  # one value for each row, or one for all


PAIR_FEATURES: Sequence[Feature[Pairs]] = (
    Feature(
        "signal_difference", "dB", "A phone that stays in its place keeps its signal.",
        lambda pairs: pairs.signal_difference_db,
    ),
    Feature(
        "heard_together", "0 or 1", "Signals say little unless one sniffer heard both scans.",
        lambda pairs: pairs.heard_together,
    ),
    Feature(
        "sniffer_disagreement", "dB", "Of two phones, each is louder at the sniffer that it is nearer to.",
        lambda pairs: pairs.disagreement_db,
    ),
    Feature(
        "signal", "dB above -110 dBm", "All devices that are barely heard have about the same signal.",
        lambda pairs: pairs.window.level_dbm[pairs.one] + 110,
    ),
    Feature(
        "ifat_difference", "log ratio", "A device spaces the frames of each burst in its own way.",
        lambda pairs: pairs.log_ratio(pairs.observations.ifat_seconds),
    ),
    Feature(
        "shortest_ifat_difference", "log ratio", "The shortest IFAT stays the same when frames are missed.",
        lambda pairs: pairs.log_ratio(pairs.observations.shortest_ifat_seconds),
    ),
    Feature(
        "shortest_ifat", "s", "A long IFAT varies more than a short one.",
        lambda pairs: pairs.smaller(pairs.observations.shortest_ifat_seconds),
    ),
    Feature(
        "frames", "frames in a burst", "The signal and IFAT of a longer burst are known better.",
        lambda pairs: pairs.smaller(pairs.observations.frames),
    ),
    Feature(
        "gap", "s", "A scan is often followed by another from the same phone within seconds.",
        lambda pairs: abs(pairs.lag),
    ),
    Feature(
        "same_gap", "pairs", "A phone that scans by a timer repeats its gaps.",
        lambda pairs: pairs.timers.same_gap,
    ),
    Feature(
        "same_gap_by_chance", "pairs", "In a large cluster any gap is repeated.",
        lambda pairs: pairs.timers.same_gap_by_chance,
    ),
    Feature(
        "sequence_step", "numbers", "Many phones carry their sequence number on to their next address.",
        lambda pairs: pairs.sequence_step,
    ),
    Feature(
        "same_network", "0 or 1", "A phone asks for the networks that it knows, again and again.",
        lambda pairs: pairs.same_network,
    ),
    Feature(
        "named_networks", "scans", "Some phones of a type ask for a network by name, and others never do.",
        lambda pairs: pairs.how_many(pairs.observations.network > 0),
    ),
    Feature(
        "same_cluster", "0 or 1", "DBSCAN found the two alike in HT capabilities, IFAT and signal.",
        lambda pairs: pairs.within,
    ),
    Feature(
        "radio_differences", "fields", "One device has one radio, so its HT, VHT and rates seldom change.",
        lambda pairs: pairs.differing_fields(RADIO, as_sent=False),
    ),
    Feature(
        "capability_differences", "fields", "A phone's extended capabilities may follow its state.",
        lambda pairs: pairs.differing_fields(EXTENDED_CAPABILITIES),
    ),
    Feature(
        "element_differences", "fields", "A phone may add or drop an element from one scan to the next.",
        lambda pairs: pairs.differing_fields(ELEMENT_LISTS),
    ),
    Feature(
        "without_ht", "scans", "Some phones leave their capabilities out of some scans.",
        lambda pairs: pairs.how_many(~has_ht(pairs.observations.signatures)),
    ),
    Feature(
        "on_five_ghz", "scans", "A phone sends another signature on each band.",
        lambda pairs: pairs.how_many(is_five_ghz(pairs.observations.signatures)),
    ),
    Feature(
        "lasting_address", "0 or 1", "A device that keeps one address seldom scans under others too.",
        lambda pairs: pairs.observations.certain[pairs.other],
    ),
    Feature(
        "cluster_scans", "scans", "The more scans a cluster has, the less likely two are of one device.",
        lambda pairs: pairs.window.clusters.sizes[pairs.cluster],
    ),
    Feature(
        "window", "s", "A device sends more scans in a longer window.",
        lambda pairs: pairs.window.seconds,
    ),
)  # fmt: skip

CLUSTER_FEATURES: Sequence[Feature[Matches]] = (
    Feature(
        "scans", "scans", "A cluster has at most as many devices as scans.",
        lambda matches: matches.clusters.sizes,
    ),
    Feature(
        "further_devices", "devices", "The scans' shares add up to a first estimate; this is that, less 1.",
        lambda matches: np.maximum(matches.mean(matches.share) * matches.clusters.sizes - 1, 0),
    ),
    Feature(
        "scans_per_device", "scans", "A few talkative phones give many matches, and many quiet ones few.",
        lambda matches: matches.mean(matches.own_scans),
    ),
    Feature(
        "unmatched", "probability", "A scan that matches no other well may be its device's only one.",
        lambda matches: matches.mean(1 - matches.best_within),
    ),
    Feature(
        "match_across", "probability", "The device may be counted in a larger cluster already.",
        lambda matches: matches.mean(matches.best_across),
    ),
    Feature(
        "sequence_runs", "pairs", "Each phone that carries its sequence number on makes one run of them.",
        lambda matches: matches.mean(matches.pairs.sum_by_scan(matches.pairs.sequence_runs_on)),
    ),
    Feature(
        "period", "s", "With one timer, each phone sends one scan in each period.",
        lambda matches: matches.pairs.timers.period_seconds,
    ),
    Feature(
        "on_period", "fraction of scans", "The period counts for more, the more scans keep it.",
        lambda matches: matches.pairs.timers.on_period,
    ),
    Feature(
        "devices_on_period", "devices", "Each phase of a timer is a phone.",
        lambda matches: matches.pairs.timers.phases,
    ),
    Feature(
        "repeated_gaps", "pairs", "A phone with a timer has its scans at the same gaps from each other.",
        lambda matches: matches.mean(matches.pairs.sum_by_scan(matches.pairs.timers.beyond_chance)),
    ),
    Feature(
        "unevenness", "fraction of the mean pause", "One phone pauses more evenly than several together.",
        lambda matches: matches.window.unevenness,
    ),
    Feature(
        "frames", "frames in a burst", "Talkative and quiet kinds of device differ in their bursts.",
        lambda matches: matches.clusters.mean(matches.observations.frames),
    ),
    Feature(
        "addresses", "addresses in a scan", "Some phones take an address for each channel, and scan often.",
        lambda matches: matches.clusters.mean(matches.observations.addresses),
    ),
    Feature(
        "spread", "dB", "Phones in several places give a wider spread of signals than one.",
        lambda matches: matches.window.spread_db,
    ),
    Feature(
        "signal", "dB above -110 dBm", "Most scans of a faint device are missed.",
        lambda matches: matches.window.cluster_dbm + 110,
    ),
    Feature(
        "address_time", "s", "An address that lasts stands for many scans.",
        lambda matches: matches.clusters.sum(matches.observations.end - matches.observations.start),
    ),
    Feature(
        "universal", "fraction of scans", "An address that is not marked as local is mostly a real one.",
        lambda matches: matches.clusters.mean(~matches.observations.local),
    ),
    Feature(
        "unread", "fraction of readings", "Scans that different sniffers heard are hard to match.",
        lambda matches: matches.clusters.mean(np.isnan(matches.observations.level_dbm).mean(axis=1)),
    ),
    Feature(
        "usual_scans", "scans", "The median cluster is mostly one device, so it shows their rate.",
        lambda matches: matches.window.usual_scans,
    ),
    Feature(
        "clusters", "clusters", "In a fuller room, more phones are of one model.",
        lambda matches: len(matches.clusters),
    ),
    Feature(
        "window", "s", "A device sends more scans in a longer window.",
        lambda matches: matches.window.seconds,
    ),
)  # fmt: skip


def measure_pairs(pairs: Pairs) -> Matrix:
    """(pairs, features)"""
    return _measure(PAIR_FEATURES, pairs, len(pairs.one))


def measure_clusters(matches: Matches) -> Matrix:
    """(clusters, features)"""
    return _measure(CLUSTER_FEATURES, matches, len(matches.clusters))


def _measure(features: Sequence[Feature[Evidence]], evidence: Evidence, rows: int) -> Matrix:
    values = np.empty((len(features), rows), np.float32)
    for column, feature in enumerate(features):
        values[column] = feature.measure(evidence)
    return values.T
