"""The tables of crowds. Each window is counted by itself, with no smoothing and no signal limit."""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.cases import ClusteredCases
from benchmarks.accuracy.crowds import ONE_MODEL, SECONDS, SETUPS, SIZES, crowd_cases
from benchmarks.accuracy.fitting import fit_coefficients, fit_constants
from benchmarks.accuracy.phone_models import by_model, split_by_model
from sniffd.counting.ablation import Ablation
from sniffd.counting.estimator import MARGIN, margin
from sniffd.counting.groups import Groups
from sniffd.counting.multiplicity import COEFFICIENTS
from sniffd.counting.observations import PERSISTENT_SECONDS
from sniffd.evaluation.baselines import count_addresses, count_signatures

SPLITS = 5
USUAL_SETUP, USUAL_SECONDS = "one channel", 300
CROWD_SIZES = [size for size in SIZES if size >= 5]
_SEED_OF_EVERYONE = 2  # the halves have 0 and 1


class Counted(NamedTuple):
    crowds: ClusteredCases
    devices: np.ndarray
    margin: np.ndarray | None = None


class Crowds(ClusteredCases):
    """With what the baselines need of each case."""

    def __init__(self, phones):
        super().__init__(cases := crowd_cases(phones, _SEED_OF_EVERYONE))
        self.addresses = np.array([count_addresses(case.window.bursts) for case in cases])
        self.signatures = np.array([_count_signatures(case.window.bursts) for case in cases])


def _count_signatures(bursts):
    """One data set has scrambled local bits. To be fair, only a persistent address counts by itself."""
    by_address, bursts = Groups(bursts["address"]), bursts.copy()
    seconds = by_address.max(bursts["end"]) + by_address.max(-bursts["start"])
    bursts["local"] = (seconds <= PERSISTENT_SECONDS)[by_address.labels]
    return count_signatures(bursts)


def print_held_out(phones, fitted, _scored):
    """All constants are fitted as `refit` does, on half of the models, and count crowds of the others."""
    rooms = fitted.clustered()
    halves = [half for seed in range(SPLITS) for half in split_by_model(phones, seed)]
    with ProcessPoolExecutor() as pool:
        fits = list(pool.map(_fit, halves, [rooms] * len(halves)))
    folds = [
        (seen, constants, unseen)
        for pair in zip(fits[::2], fits[1::2], strict=True)
        for (seen, constants), (unseen, _) in (pair, pair[::-1])
    ]
    counted = [_count(unseen, *constants) for _, constants, unseen in folds]
    print(f"{len(phones)} phones of {len(by_model(phones))} models, in {SPLITS} splits, both ways round")
    _print_table("Models held out", counted)
    _print_baselines([(seen, unseen) for seen, _, unseen in folds])
    print("Each half's mean error:", *(f"{np.mean(_by_size([one])[0]):.0%}" for one in counted))


def print_fitted(phones, _fitted, _scored):
    crowds = Crowds(phones)
    _print_table("Shipped constants", [_count(crowds, COEFFICIENTS, MARGIN)])
    _print_baselines([(crowds, crowds)])


def print_refit(phones, fitted, _scored):
    print("COEFFICIENTS = {}\nMARGIN = {}".format(*_fit(phones, fitted.clustered())[1]))


def print_ablation(phones, fitted, scored):
    cases = crowd_cases(phones, _SEED_OF_EVERYONE)
    print(f"{'Left out, and refitted':28}{'Crowds':>8}{'Room':>8}")
    for ablation in (Ablation(), *(Ablation(**{part: False}) for part in Ablation._fields)):
        crowds, room = ClusteredCases(cases, ablation=ablation), scored.clustered(ablation)
        coefficients = fit_coefficients(crowds, fitted.clustered(ablation))
        errors, _ = _by_size([Counted(crowds, crowds.devices(coefficients))])
        room_error = np.mean(abs(room.devices(coefficients) - room.truth))
        part = next((name for name, kept in ablation._asdict().items() if not kept), "nothing")
        print(f"{part.removeprefix('keep_'):28}{np.mean(errors):8.1%}{room_error:8.2f}", flush=True)


def _fit(phones, rooms):
    """The crowds of these phones, and the constants fitted on them."""
    crowds = Crowds(phones)
    halves = [ClusteredCases(crowd_cases(phones[half::2], half)) for half in (0, 1)]
    return crowds, fit_constants(crowds, halves, rooms)


def _count(crowds, coefficients, margins):
    devices = crowds.devices(coefficients)
    return Counted(crowds, devices, margin(devices, **margins))


def _print_baselines(folds):
    """Takes pairs of the crowds to fit on and the crowds to count."""
    _print_row("counting signatures", [Counted(unseen, unseen.signatures) for _, unseen in folds])
    _print_row("counting addresses", [Counted(unseen, unseen.addresses) for _, unseen in folds])
    scaled = [Counted(unseen, unseen.addresses * _phones_per_address(seen)) for seen, unseen in folds]
    _print_row("addresses, scaled", scaled)


def _phones_per_address(crowds):
    """The factor with the least error."""
    factors = np.geomspace(0.02, 1, 200)
    return min(factors, key=lambda factor: np.mean(_by_size([Counted(crowds, crowds.addresses * factor)])[0]))


def _by_size(counted, setup=USUAL_SETUP, seconds=USUAL_SECONDS):
    """For each size of crowd: the mean relative error, and how often the truth was in range."""
    errors, coverage = {}, {}
    for crowds, devices, half_width in counted:
        error = abs(devices - crowds.truth)
        for size in CROWD_SIZES:
            if (
                chosen := (crowds.setup == setup) & (crowds.seconds == seconds) & (crowds.size == size)
            ).any():
                errors.setdefault(size, []).extend((error / crowds.truth)[chosen])
                if half_width is not None:
                    coverage.setdefault(size, []).extend((error <= half_width)[chosen])
    return [*map(np.mean, errors.values())], [*map(np.mean, coverage.values())]


def _print_table(title, counted):
    print(f"{title:28}", *(f"{column:>8}" for column in [*CROWD_SIZES, "Mean", "Coverage"]))
    for setup in [*SETUPS, ONE_MODEL]:
        _print_row(setup, counted, setup=setup)
    for seconds in SECONDS:
        _print_row(f"window of {seconds} s", counted, seconds=seconds)


def _print_row(title, counted, **choice):
    errors, coverage = _by_size(counted, **choice)
    cells = [f"{error:.0%}" for error in errors] + ["-"] * (len(CROWD_SIZES) - len(errors))
    cells += [f"{np.mean(errors):.1%}", f"{np.mean(coverage):.0%}" if coverage else "-"]
    print(f"{title:28}", *(f"{cell:>8}" for cell in cells))
