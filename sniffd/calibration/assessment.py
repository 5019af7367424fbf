"""What a room's head counts give: a calibration, its record, a signal limit and the next count to take."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from sniffd.calibration.model import SAME_DAY_SECONDS, Fit, Observation, Usual, fit
from sniffd.core.head_count_record import Record
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM, Tick
from sniffd.counting.people import People, at_limit, mapped_devices, people_of
from sniffd.settings.counting import Calibration

FEWEST_HEAD_COUNTS = 3
_RECORD_LENGTH = 10
_WEEK_SECONDS, _STALE_WEEKS = 7 * 86_400, 4
_FULLER_FACTOR, _FULLER_DEVICES = 1.25, 2
_CLEARLY_LIKELIER = 1.5  # or the limit would go back and forth between two that are about as good


class Request(NamedTuple):
    """Why a room should be counted."""

    urgency: int  # the higher, the sooner
    text: str


class Assessment(NamedTuple):
    observations: Sequence[Observation] = ()
    fit: Fit | None = None
    calibration: Calibration | None = None  # the one to use
    record: Record | None = None

    @property
    def needed(self) -> int:
        """How many more head counts it takes to have `people`."""
        return 0 if self.calibration else FEWEST_HEAD_COUNTS - len(self.observations)

    @property
    def places_the_limit(self) -> bool:
        """Only the empty room tells neighbours from people who carry several devices."""
        return len({each.people > 0 for each in self.observations}) == 2

    def best_limit(self, limit_dbm: int) -> int:
        """`limit_dbm` is the one in use, which stays unless another is clearly better."""
        if not (self.fit and self.places_the_limit):
            return limit_dbm
        # With no limit at all, the street would be counted.
        chances = {at: chance for at, chance in self.fit.limit_chances.items() if at != NO_SIGNAL_LIMIT_DBM}
        best = max(chances, key=chances.__getitem__)
        is_clear = chances[best] > _CLEARLY_LIKELIER * at_limit(self.fit.limit_chances, limit_dbm)
        return best if is_clear else limit_dbm

    def request(self, tick: Tick | None, now: int) -> Request | None:
        """The head count that would teach the most. `tick` is the room's present one."""
        if self.needed:
            more = "One more head count" if self.needed == 1 else f"{self.needed} more head counts"
            return Request(2, f"{more}, and sniffd counts people. They are best taken on different days.")
        if not self.fit:
            return None
        most = max(mapped_devices(self.fit.calibration, each.heard) for each in self.observations)
        if tick and mapped_devices(self.fit.calibration, tick) > _FULLER_FACTOR * most + _FULLER_DEVICES:
            return Request(4, "Count this room now: it is fuller than any count so far.")
        if self.record and self.record.drifted:
            return Request(3, "Count this room again: most of its last head counts were out of range.")
        first, last = self.observations[0].time, self.observations[-1].time
        if (weeks := int(now - last) // _WEEK_SECONDS) >= _STALE_WEEKS:
            return Request(1, f"Last counted {weeks} weeks ago.")
        if last - first < SAME_DAY_SECONDS < now - last:
            return Request(1, "Count this room again: all its head counts are of one day.")
        return None


def assess(observations: Sequence[Observation], usual: Usual, given: Calibration | None = None) -> Assessment:
    """`observations` are in time order. A `given` calibration takes the fit's place, and is only checked."""

    def calibration_before(at: int) -> Calibration | None:
        return given or (fit(observations[:at], usual).calibration if at >= FEWEST_HEAD_COUNTS else None)

    def said_without(at: int) -> People | None:
        """A head count that was entered for a past time may be older than any calibration."""
        time, _, heard, said = observations[at]
        calibration = None if said else calibration_before(at)
        return people_of(calibration, heard, time, usual.limit_dbm) if calibration else said

    if not observations:
        return Assessment(calibration=given)
    fitted = fit(observations, usual)
    if not given and len(observations) < FEWEST_HEAD_COUNTS:
        return Assessment(observations, fitted)
    latest = range(len(observations))[-_RECORD_LENGTH:]
    checks = [(observations[at].people, said) for at in latest if (said := said_without(at))]
    return Assessment(observations, fitted, given or fitted.calibration, _record(checks))


def record_of_last_day(observations: Sequence[Observation], usual: Usual) -> Record | None:
    """For a sheet, whose rows may be minutes apart: how a fit on the earlier days does on the last."""
    earlier = [each for each in observations if each.time < observations[-1].time - SAME_DAY_SECONDS]
    if len(earlier) < FEWEST_HEAD_COUNTS:
        return None
    calibration, last_day = fit(earlier, usual).calibration, observations[len(earlier) :]
    return _record([(each.people, people_of(calibration, each.heard, each.time)) for each in last_day])


def _record(checks: Sequence[tuple[float, People]]) -> Record | None:
    if not checks:
        return None
    return Record(
        head_counts=len(checks),
        mean_error=round(fmean(abs(said.people - people) for people, said in checks), 2),
        in_range=sum(round(said.low) <= people <= round(said.high) for people, said in checks),
    )
