"""Fits a calibration for a settings file, as `sniffd calibrate` and `sniffd.calibrate` do."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from sniffd.calibration.assessment import FEWEST_HEAD_COUNTS, record_of_last_day
from sniffd.calibration.device_counts import DeviceCounts, covered_counts, tick_of
from sniffd.calibration.head_counts import Sheet
from sniffd.calibration.model import Observation, Usual, fit
from sniffd.calibration.setup import Setup
from sniffd.calibration.zone_check import check_zone
from sniffd.core.errors import UserError
from sniffd.core.head_count_record import Record
from sniffd.core.tick import Tick
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)

_MOST_FITTED = 2000  # of a longer sheet an even sample is taken, since its rows must be much alike
_MAX_NAMED = 5


class Evidence(NamedTuple):
    observations: Sequence[Observation]  # in time order
    counted: Mapping[int, DeviceCounts]  # the ticks around them, by time
    setup: Setup
    limit_dbm: int  # the filter's


def evidence_from_ticks(ticks: Iterable[Tick], sheet: Sheet, settings: Settings) -> Evidence:
    counted = {
        tick.time: DeviceCounts(tick.devices_above, tick.probing_above, tick.joined_above, tick.warnings)
        for tick in ticks
        if not tick.lost
    }
    observations = observations_in(sheet, counted, settings.window.interval_seconds)
    return Evidence(observations, counted, Setup.of(settings), settings.filter.min_rssi_dbm)


def observations_in(sheet: Sheet, counted: Mapping[int, DeviceCounts], interval: int) -> list[Observation]:
    """Sets each head count beside its tick. Ticks fall on multiples of the interval."""
    check_zone(sheet, counted)
    covered = covered_counts(sheet.counts, counted, interval)
    return [Observation(*count, counted[tick_of(count, interval)]) for count in covered]


def calibration_from(evidence: Evidence) -> tuple[Calibration, Record | None]:
    """With its record on the last day, if there are days before it. What weakens it goes to the log."""
    if (number := len(evidence.observations)) < FEWEST_HEAD_COUNTS:
        raise UserError(f"a calibration takes {FEWEST_HEAD_COUNTS} head counts, not {number}; add some")
    observations = evidence.observations[:: -math.ceil(number / _MOST_FITTED)][::-1]
    fitted = fit(observations, usual := Usual(evidence.limit_dbm))
    if odd := [f"{each.people:g}" for each in compress(observations, fitted.odd)]:
        named = ", ".join(odd[:_MAX_NAMED]) + (", ..." if odd[_MAX_NAMED:] else "")
        log.warning("odd for the devices heard, and given little weight: %s people; check for a slip", named)
    if doubts := [each.heard.warnings for each in observations if each.heard.warnings]:
        reasons = ", ".join(sorted({reason for warnings in doubts for reason in warnings}))
        log.warning("the count was in doubt at %d of the head counts: %s", len(doubts), reasons)
    calibration = fitted.calibration.model_copy(update=evidence.setup.for_calibration())
    return calibration, record_of_last_day(observations, usual)
