"""Windows of simulated crowds. The truth is the devices that were heard in the window."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.traces import GADGET_SECONDS, SECONDS, TUNINGS
from sniffd.counting.features import is_five_ghz
from sniffd.counting.groups import Groups
from sniffd.counting.window import WindowView
from sniffd.frames.records import Signature

_VENDORS = Signature._fields.index("vendors")
_WEAKEST_DBM = -96
_TALKATIVE_SCANS_A_MINUTE = 1.2


@dataclass(frozen=True)
class Scene:
    """The defaults are a quiet room of 12 by 12 m, with one sniffer in its middle."""

    phones: int
    seconds: float = 300
    tuning: str = "one channel"
    models: int | None = None  # how many of the sources it draws on; None for all
    popularity: float = 0  # the exponent of Zipf's law over those
    variants: int = 1  # of each model, which differ in a vendor element
    variant_popularity: float = 1
    talkative_odds: float = 1  # how much likelier a talkative habit is than the sources have it
    second_signature_odds: float = 1  # likewise, of a phone with several signatures
    one_habit: bool = (
        False  # all phones of a model are in the same state, as in a class that is given tablets
    )
    gadgets: int = 0
    passing: float = 0  # the fraction that stay for only part of the window
    pace: float = 1  # all timers are this much slower than in the sources
    drift: float = 0.05  # and each phone's by up to this fraction
    room_metres: float = 12
    exponent: float = 2.5
    outside: float = 0  # the fraction behind a wall
    noise_db: float = 2.5  # between scans; NaN for an adapter that gives no signal
    in_hand: float = 0  # the fraction whose signal swings widely
    faint: float = 0  # the fraction of the scans that are much weaker, as from the channel next door
    signature_db: float = 0  # how much the power differs between one phone's signatures
    five_ghz_loss_db: float = 6
    sniffers: int = 1
    scans_heard: float = 1


def random_scene(rng):
    """For fitting: every figure is drawn from a wide range."""

    def log_uniform(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def pick(choices, weights):
        return choices[rng.choice(len(choices), p=np.divide(weights, sum(weights)))]

    phones = pick(
        [1, round(log_uniform(2, 60)), round(log_uniform(60, 400)), round(log_uniform(400, 4000))],
        [22, 67, 9, 2],
    )
    sniffers, gadgets = pick([1, 2, 3], [7, 2, 1]), pick([0, 1], [5, 1] if phones == 1 else [9, 1])
    scene = Scene(
        phones=0 if gadgets and phones == 1 else phones,
        seconds=pick([300, log_uniform(15, 300), log_uniform(300, 1000)], [6, 3, 1]),
        tuning=pick(list(TUNINGS), [7, 3, 2, 3, 1.5, 1.5]),
        models=pick([1, round(log_uniform(2, 100))], [1, 2] if phones < 400 else [1, 20]),
        popularity=rng.uniform(0, 1.2),
        variants=pick([1, round(log_uniform(2, 60))], [1, 1]),
        variant_popularity=rng.uniform(0, 2.2),
        talkative_odds=pick([log_uniform(0.3, 3), log_uniform(0.01, 100)], [1, 1]),
        second_signature_odds=5 if phones == 1 else 1,
        one_habit=rng.random() < 0.3,
        gadgets=gadgets,
        passing=pick([0, rng.uniform(0, 0.6)], [3, 2]),
        pace=log_uniform(0.7, 1.4),
        drift=pick([0, 0.01, 0.1], [2, 1, 1]),
        room_metres=log_uniform(6, 30),
        exponent=rng.uniform(2, 3.2),
        outside=pick([0, rng.uniform(0, 0.7)], [3, 2]),
        noise_db=pick([rng.uniform(1, 4.5), rng.uniform(0, 1), np.nan], [23, 1, 1]),
        in_hand=pick([0, rng.uniform(0, 0.5)], [1, 1]),
        faint=pick([0, rng.uniform(0, 0.15)], [2, 1]),
        signature_db=pick([0, rng.uniform(0, 8)], [1, 1]),
        five_ghz_loss_db=rng.uniform(0, 10),
        sniffers=sniffers,
        scans_heard=pick([1, log_uniform(0.15, 1)], [4, 1] if sniffers == 1 else [1, 5]),
    )
    # One model in one habit is the hardest crowd, and the others would seldom give a pure one.
    # With many more of these, a phone whose scans are irregular is taken for several.
    alike = Scene(
        round(log_uniform(4, 60)),
        models=1,
        one_habit=True,
        talkative_odds=log_uniform(0.2, 5),
        pace=scene.pace,
        drift=scene.drift,
    )
    return pick([scene, replace(alike, noise_db=rng.uniform(1.5, 4), room_metres=scene.room_metres)], [15, 1])


def crowd_case(scene, sources, rng, gadget_sources=()):
    """`Case.device` tells who sent each burst."""
    chosen = rng.permutation(len(sources))[: scene.models]
    if scene.one_habit:
        sources = {number: _in_one_habit(sources[number], scene, rng) for number in chosen}
    traces = [trace for number in chosen for trace in sources[number][scene.tuning]]
    odds = np.concatenate(
        [
            _habit_odds(sources[number], scene) / rank**scene.popularity
            for rank, number in enumerate(chosen, 1)
        ]
    )
    traces = [traces[number] for number in rng.choice(len(traces), scene.phones, p=odds / odds.sum())]
    if scene.seconds < GADGET_SECONDS / 1.3:
        traces += [rng.choice(gadget_sources)["one channel"][0] for _ in range(scene.gadgets)]
    parts = [_stay(trace, scene, rng) for trace in traces]
    if not any(len(bursts) for bursts, _ in parts):
        return None
    device = np.repeat(np.arange(len(parts)), [len(bursts) for bursts, _ in parts])
    bursts, scan = (
        np.concatenate([bursts for bursts, _ in parts]),
        np.concatenate([scan for _, scan in parts]),
    )
    _make_distinct(bursts, device, scene, rng)
    heard = [_received(bursts, *each) for each in enumerate(_signals(bursts, device, scan, scene, rng))]
    device = np.concatenate([device[kept] for _, kept in heard])
    window = WindowView(scene.seconds, np.concatenate([table for table, _ in heard]), scene.seconds, False)
    return Case(window, len(np.unique(device)), device) if len(device) else None


def _in_one_habit(source, scene, rng):
    odds = _habit_odds(source, scene)
    return {scene.tuning: [source[scene.tuning][rng.choice(len(odds), p=odds / odds.sum())]]}


def _habit_odds(source, scene):
    return np.array([
        (scene.talkative_odds if trace.scans_a_minute > _TALKATIVE_SCANS_A_MINUTE else 1)
        * (scene.second_signature_odds if trace.signatures > 1 else 1)
        / len(source[scene.tuning])
        for trace in source[scene.tuning]
    ])  # fmt: skip


def _stay(trace, scene, rng):
    """A random part of the trace, moved into the window."""
    pace = max(scene.pace * rng.uniform(1 - scene.drift, 1 + scene.drift), scene.seconds / trace.seconds)
    arrives, leaves = 0, scene.seconds
    if rng.random() < scene.passing:
        stay = np.exp(rng.uniform(np.log(15), np.log(SECONDS)))
        arrives = rng.uniform(-stay, scene.seconds)
        arrives, leaves = max(arrives, 0), min(arrives + stay, scene.seconds)
    offset = rng.uniform(0, max(trace.seconds * pace - scene.seconds, 0))
    part = slice(
        *np.searchsorted(trace.bursts["start"], [(offset + arrives) / pace, (offset + leaves) / pace])
    )
    bursts = trace.bursts[part].copy()
    shift = bursts["start"] * (pace - 1) - offset
    bursts["start"] += shift
    bursts["end"] += shift
    return bursts, trace.scan[part]


def _make_distinct(bursts, device, scene, rng):
    """Copies of one trace get their own addresses, sequence numbers, variant and, mostly, networks."""
    devices = device[-1] + 1
    salt = rng.integers(1, 2**63, devices, np.uint64)
    bursts["address"] ^= salt[device]
    bursts["ssid"] ^= (salt * (rng.random(devices) < 0.8))[device] * (bursts["ssid"] > 0)
    carries_on = np.bincount(device, bursts["sequence"] > 40, devices) > 0
    bursts["sequence"] = (bursts["sequence"] + (rng.integers(4096, size=devices) * carries_on)[device]) % 4096
    odds = np.arange(1.0, scene.variants + 1) ** -scene.variant_popularity
    bursts["signature"][:, _VENDORS] ^= rng.choice(scene.variants, devices, p=odds / odds.sum()).astype(
        np.uint32
    )[device]


def _signals(bursts, device, scan, scene, rng):
    """For each sniffer, each burst's signal. It is -inf where the sniffer misses the scan."""
    devices = device[-1] + 1
    scan = np.unique(device * 10**6 + scan, return_inverse=True)[1]
    scans = scan.max() + 1
    places = rng.uniform(-0.5, 0.5, (devices, 2)) * scene.room_metres
    power = rng.normal(-38, 3, devices) - (rng.random(devices) < scene.outside) * rng.uniform(8, 35, devices)
    in_hand = rng.random(devices) < scene.in_hand
    noise = np.where(in_hand & ~np.isnan(scene.noise_db), rng.uniform(4, 9, devices), scene.noise_db)
    trend = rng.normal(0, 0.02, devices) * in_hand  # dB a second, as it is carried about
    signatures = Groups(np.column_stack([device, bursts["signature"]]))
    offset = rng.normal(0, scene.signature_db, len(signatures))[signatures.labels]
    for angle in np.arange(scene.sniffers) * 2 * np.pi / scene.sniffers:
        at = 0.4 * scene.room_metres * np.array([np.sin(angle), np.cos(angle)]) * (scene.sniffers > 1)
        level = power - 10 * scene.exponent * np.log10(np.maximum(np.linalg.norm(places - at, axis=1), 1))
        signal = level[device] + noise[device] * rng.normal(size=scans)[scan]
        signal += trend[device] * np.minimum(bursts["start"] - scene.seconds / 2, 300)
        signal += rng.normal(0, min(1.2, scene.noise_db), len(bursts)) / np.sqrt(bursts["frames"])
        signal += offset - ((rng.random(scans) < scene.faint) * rng.uniform(8, 30, scans))[scan]
        signal -= scene.five_ghz_loss_db * is_five_ghz(bursts["signature"])
        yield np.where(rng.random(scans)[scan] < scene.scans_heard, signal, -np.inf)


def _received(bursts, sniffer, signal):
    kept = ~(signal < _WEAKEST_DBM)
    table = bursts[kept]
    table["rssi_dbm"], table["sniffer"] = signal[kept], sniffer
    return table, kept
