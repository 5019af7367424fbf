"""What becomes of the calibration in the settings when the model or the other settings have changed."""

import logging
from functools import cache
from typing import NamedTuple

from sniffd.calibration.setup import Setup
from sniffd.counting.model import model_in_use
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)


class Carried(NamedTuple):
    calibration: Calibration | None  # None if there is none, or it is set aside
    warning: str | None = None


def known_ratios(settings: Settings) -> dict[str, float]:
    """By a model's version, the count of the model in use over that one's."""
    model = model_in_use(settings)
    return {**model.ratios, model.version: 1}


def ratio_from(version: str | None, settings: Settings) -> float | None:
    """None if it is not known."""
    return known_ratios(settings).get(version or "")


def carry_over(settings: Settings) -> Carried:
    if not (stored := settings.calibration):
        return Carried(None)
    if changes := Setup.of(settings).changes_since(stored):
        return Carried(
            None,
            f"The calibration in the settings is set aside, as it was made before {changed(changes)}. "
            "Undo that, or calibrate again with new head counts.",
        )
    if (ratio := ratio_from(stored.estimator, settings)) is None:
        return Carried(
            stored,
            "The calibration in the settings was made with another model, whose counts cannot be converted. "
            "It stays in use as it is, so `people` may be off. Calibrate again with new head counts.",
        )
    # No model counts the joined devices, so their weight grows to keep their share of the sum.
    scaled = {
        "devices": tuple(ratio * devices for devices in stored.devices),
        "joined_weight": ratio * stored.joined_weight,
    }
    return Carried(stored.model_copy(update=scaled))


def calibration_of(settings: Settings) -> Calibration | None:
    """As `carry_over`, with the warning in the log."""
    calibration, warning = carry_over(settings)
    if warning:
        _log_once(warning)
    return calibration


def changed(names: list[str]) -> str:
    return f"{' and '.join(f'`{name}`' for name in names)} changed"


@cache  # a pipeline starts anew whenever its clock steps back
def _log_once(warning: str) -> None:
    log.warning("%s", warning)
