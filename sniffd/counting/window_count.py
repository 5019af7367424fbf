"""The steps of the method in order: bursts → sightings → clusters → parties → devices."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from sniffd.counting.ablation import ALL_INGREDIENTS, Ingredients
from sniffd.counting.clusters import find_clusters
from sniffd.counting.groups import Groups, Values
from sniffd.counting.multiplicity import Multiplicity, weigh
from sniffd.counting.observations import Sightings, find_sightings
from sniffd.counting.window import BurstTable

NO_SIGNAL_LIMIT_DBM = -128
_SIGNAL_DOUBT_DB = 2.0


@dataclass(frozen=True)
class Survey:
    sightings: Sightings
    clusters: Groups
    parties: Groups
    multiplicity: Multiplicity

    def shares_within(self, limits_dbm: Values) -> Values:
        """A row for each party and a column for each limit. A sighting without a reading is within."""
        chance = ndtr((self.sightings.strongest_dbm[:, None] - limits_dbm) / _SIGNAL_DOUBT_DB)
        return self.parties.mean(np.where(np.isnan(chance) | (limits_dbm == NO_SIGNAL_LIMIT_DBM), 1, chance))


def survey(bursts: BurstTable, listened_seconds: float, uses: Ingredients = ALL_INGREDIENTS) -> Survey:
    """`bursts` are aligned, and there is at least one."""
    sightings = find_sightings(bursts, listened_seconds, uses)
    clusters = find_clusters(sightings, uses)
    parties = clusters.apart(sightings.lasting)
    return Survey(sightings, clusters, parties, weigh(sightings, parties, listened_seconds, uses))
