"""What each kind of evidence is worth. It is blanked in the bursts, and a model is trained without it."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.accuracy.held_out import score_model
from sniffd.capture.frames.records import Signature
from sniffd.counting.replay.workers import Workers
from sniffd.research.training.examples import pair_examples
from sniffd.research.training.known_devices import find_known_devices
from sniffd.research.training.overlays import KnownDeviceWindows
from sniffd.research.training.train import train

_TRAINING_WINDOWS, _SCORED_WINDOWS = 4000, 1500
_HT_INFO, _HT_REST = map(Signature._fields.index, ("ht_info", "ht_rest"))
_NOT_HT = [column for column, field in enumerate(Signature._fields) if not field.startswith("ht_")]


def _blanked(part, window):
    bursts = window.heard.bursts.copy()
    signatures = bursts["signature"]
    match part:
        case "HT decomposition":  # the whole field must then be equal
            signatures[:, _HT_REST] ^= signatures[:, _HT_INFO]
        case "the other elements":
            signatures[:, _NOT_HT] = 0
        case "IFAT":
            bursts["end"], bursts["frames"], bursts["shortest_ifat"] = bursts["start"], 1, np.nan
        case "signal":
            bursts["rssi_dbm"] = np.nan
        case "sequence numbers":
            bursts["sequence"] = 0
        case "network names":
            bursts["ssid"] = 0
    return window._replace(heard=window.heard._replace(bursts=bursts))


PARTS = (
    "nothing",
    "IFAT",
    "signal",
    "HT decomposition",
    "the other elements",
    "sequence numbers",
    "network names",
)


def print_ablation(phones, fitted, scored):
    """It is scored on the known devices of the scored days, laid over each other as in training."""
    unseen, rng = KnownDeviceWindows(find_known_devices(scored.bursts())), np.random.default_rng(0)
    windows = [unseen.draw(rng) for _ in range(_SCORED_WINDOWS)]
    without = partial(_scores_without, find_known_devices(fitted.bursts()), phones, windows)
    print(f"{'Left out':22}{'Count':>8}{'Pairs':>8}")
    with ProcessPoolExecutor() as pool:
        for part, (error, loss) in zip(PARTS, pool.map(without, PARTS), strict=True):
            print(f"{part:22}{error:8.1%}{loss:8.3f}", flush=True)


def _scores_without(known, phones, windows, part):
    alter = partial(_blanked, part)
    model = train(known, phones, None, Workers(1), _TRAINING_WINDOWS, alter).model
    windows = [*map(alter, windows)]
    features, same_device = map(np.concatenate, zip(*map(pair_examples, windows), strict=True))
    probability = 1 / (1 + np.exp(-model.pair_network.outputs(features)[:, 0]))
    return score_model(model, windows).relative_error, log_loss(same_device, probability)
