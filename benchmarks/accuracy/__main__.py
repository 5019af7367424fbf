"""Refits the estimator's constants, and prints the tables of docs/accuracy.md.

Each window is counted by itself, without steadying. No scored day is fitted on.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.accuracy.cases import Surveyed, room_cases
from benchmarks.accuracy.crowds import ONE_MODEL, SECONDS, SETUPS, SIZES, crowd_cases
from benchmarks.accuracy.fitting import fit_margin, fit_weights
from sniffd.counting.ablation import Ingredients
from sniffd.counting.estimator import margin
from sniffd.counting.window_count import NO_SIGNAL_LIMIT_DBM
from sniffd.settings.loading import load_settings
from sniffd.simulation.recorded_phones import load_phones

USUAL_SETUP, USUAL_SECONDS = "one channel", 300
CROWD_SIZES = [size for size in SIZES if size >= 5]


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--phones", type=Path, nargs="+", required=True, help="folders of single phones")
    parser.add_argument("--config", type=Path, help="the room's settings")
    for days in ("fitted", "scored"):
        parser.add_argument(f"--{days}", type=Path, nargs="+", required=True, help="captures of the room")
        parser.add_argument(f"--{days}-counts", type=Path, required=True, help="their head counts")
    return parser.parse_args()


def held_out(halves, rooms):
    """The devices in the crowds of both halves, each by the weights of the other."""
    surveyed = [Surveyed(half, NO_SIGNAL_LIMIT_DBM) for half in halves]
    return np.concatenate(
        [scored.devices(fit_weights(fitted, rooms)) for scored, fitted in (surveyed, surveyed[::-1])]
    )


def print_row(title, cases, counts, margins=None, setup=USUAL_SETUP, seconds=USUAL_SECONDS):
    truth, size = np.array([(case.truth, case.size) for case in cases]).T
    chosen = np.array([(case.setup, case.window.listened_seconds) == (setup, seconds) for case in cases])
    error, sizes = abs(counts - truth), [one for one in CROWD_SIZES if one in size[chosen]]
    by_size = [np.mean((error / truth)[chosen & (size == one)]) for one in sizes]
    cells = [
        *(f"{share:.0%}" for share in by_size),
        *["-"] * (len(CROWD_SIZES) - len(sizes)),
        f"{np.mean(by_size):.1%}",
    ]
    if margins is not None:
        covered = [np.mean((error <= margin(counts, **margins))[chosen & (size == one)]) for one in sizes]
        cells.append(f"{np.mean(covered):.0%}")
    print(f"{title:28}", *(f"{cell:>7}" for cell in cells), flush=True)


def print_table(title, cases, devices, margins):
    print(f"\n{title:28}", *(f"{column:>7}" for column in [*CROWD_SIZES, "Mean", "Covered"]))
    for setup in [*SETUPS, ONE_MODEL]:
        print_row(setup, cases, devices, margins, setup=setup)
    for seconds in SECONDS:
        print_row(f"window of {seconds} s", cases, devices, margins, seconds=seconds)


def print_ablation(title, cases, devices, scored_days, weights):
    print_row(title, cases, devices)
    error = np.mean(abs(scored_days.devices(weights) - scored_days.truth))
    print(f"{'  scored days, in people':28} {error:7.2f}")


def main():
    options = parse_options()
    settings, phones = load_settings(options.config), load_phones(options.phones)
    limit_dbm = settings.filter.min_rssi_dbm
    fitted_days = room_cases(options.fitted, options.fitted_counts, settings)
    scored_days = room_cases(options.scored, options.scored_counts, settings)
    halves = [crowd_cases(phones[half::2], half) for half in (0, 1)]
    unseen, everyone = [*halves[0], *halves[1]], crowd_cases(phones, 2)

    rooms, crowds = Surveyed(fitted_days, limit_dbm), Surveyed(everyone, NO_SIGNAL_LIMIT_DBM)
    weights = fit_weights(crowds, rooms)
    devices, unseen_devices = crowds.devices(weights), held_out(halves, rooms)
    # The halves overstate the error on unseen phones, having so few kinds each; they get a third of the say.
    margins = fit_margin(everyone * 4 + unseen, np.concatenate([*[devices] * 4, unseen_devices]))
    print(f"WEIGHTS = {weights}\nMARGIN = {margins}")
    print_table("Phones fitted on", everyone, devices, margins)
    addresses = [len(np.unique(case.window.bursts["address"])) for case in everyone]
    print_row("counting addresses", everyone, np.array(addresses))
    print_table("Phones held out", unseen, unseen_devices, margins)

    print("\nLeft out, and refitted")
    print_ablation("nothing", everyone, devices, Surveyed(scored_days, limit_dbm), weights)
    for left_out in Ingredients._fields:
        uses = Ingredients(**{left_out: False})
        crowds = Surveyed(everyone, NO_SIGNAL_LIMIT_DBM, uses)
        weights = fit_weights(crowds, Surveyed(fitted_days, limit_dbm, uses))
        scored = Surveyed(scored_days, limit_dbm, uses)
        print_ablation(left_out, everyone, crowds.devices(weights), scored, weights)


if __name__ == "__main__":
    main()
