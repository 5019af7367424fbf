"""What the pair network weighs, to tell whether one device sent two scans. None names a type of phone."""

from collections.abc import Sequence

import numpy as np

from sniffd.counting.clusters.pairs import Pairs
from sniffd.counting.clusters.signatures import ELEMENT_LISTS, EXTENDED_CAPABILITIES, RADIO, has_ht
from sniffd.counting.network import Feature

_MANY_KINDS = 20  # more than this make no difference, so that large crowds add up

PAIR_FEATURES: Sequence[Feature[Pairs]] = (
    Feature(
        "signal_difference", "dB", "A phone that stays in its place keeps its signal.",
        lambda pairs: pairs.signal_difference_db,
    ),
    Feature(
        "heard_together", "0 or 1", "Signals say little unless one sensor heard both scans.",
        lambda pairs: pairs.heard_together,
    ),
    Feature(
        "sensor_disagreement", "dB", "Of two phones, each is louder at the sensor that it is nearer to.",
        lambda pairs: pairs.disagreement_db,
    ),
    Feature(
        "signal", "dB above -110 dBm", "All devices that are barely heard have about the same signal.",
        lambda pairs: pairs.observations.level_dbm[pairs.one] + 110,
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
        lambda pairs: pairs.same_gap,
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
        "same_kind", "0 or 1", "Their stable HT subfields and other elements are all equal.",
        lambda pairs: pairs.difference(pairs.observations.kind) == 0,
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
        lambda pairs: pairs.how_many(pairs.observations.five_ghz),
    ),
    Feature(
        "lasting_address", "0 or 1", "A device that keeps one address seldom scans under others too.",
        lambda pairs: pairs.observations.certain[pairs.other],
    ),
    Feature(
        "kind_scans", "scans", "The more scans a kind has, the less likely two are of one device.",
        lambda pairs: pairs.kinds.sizes[pairs.kind],
    ),
    Feature(
        "window", "s", "A device sends more scans in a longer window.",
        lambda pairs: pairs.observations.window_seconds[pairs.one],
    ),
    Feature(
        "other_kind_scans", "scans", "A second signature comes with few scans, or with as many as the first.",
        lambda pairs: pairs.kinds.sizes[pairs.other_kind],
    ),
    Feature(
        "kind_spread", "dB", "Phones in several places give a wider spread of signals than one.",
        lambda pairs: pairs.kinds.spread_db[pairs.other_kind],
    ),
    Feature(
        "kind_unevenness", "fraction of the mean pause", "One phone pauses more evenly than several.",
        lambda pairs: pairs.kinds.unevenness[pairs.other_kind],
    ),
    Feature(
        "kind_signal_difference", "dB", "Two signatures of one phone have the same mean signal.",
        lambda pairs: pairs.kind_signal_difference_db,
    ),
    Feature(
        "shortest_gap", "s", "One phone never scans twice at once, and two may.",
        lambda pairs: pairs.by_kinds.min(abs(pairs.lag))[pairs.by_kinds.labels],
    ),
    Feature(
        "usual_sequence_step", "numbers", "One small step may be chance, but many are not.",
        lambda pairs: pairs.by_kinds.mean(pairs.sequence_step)[pairs.by_kinds.labels],
    ),
    Feature(
        "address_time", "s", "Some phones keep each address for a minute or two.",
        lambda pairs: (pairs.observations.end - pairs.observations.start)[pairs.one],
    ),
    Feature(
        "universal", "scans", "An address that is not marked as local is mostly a real one.",
        lambda pairs: pairs.how_many(~pairs.observations.local),
    ),
    Feature(
        "family_kinds", "kinds", "Among many similar signatures, two are seldom one phone's.",
        lambda pairs: np.minimum(pairs.families.sizes[pairs.families.labels], _MANY_KINDS)[pairs.kind],
    ),
    Feature(
        "kinds", "kinds", "In a room that is otherwise empty, two scans are more often one phone's.",
        lambda pairs: np.minimum(pairs.windows.sizes[pairs.windows.labels], _MANY_KINDS)[pairs.kind],
    ),
)  # fmt: skip
