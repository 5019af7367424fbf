"""Windows of simulated crowds, put together from the traces of single devices."""

from collections.abc import Iterator, Sequence

import numpy as np

from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Signature
from sniffd.counting.clusters.signatures import has_ht, is_five_ghz
from sniffd.counting.groups import Floats, Groups, Indices
from sniffd.counting.window.rolling import BurstTable, concatenate
from sniffd.research.training.chance import log_uniform
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow, together
from sniffd.research.training.scenes import Scene
from sniffd.research.training.traces import SECONDS, Source, Trace

_WEAKEST_DBM = -96
_TALKATIVE_SCANS_A_MINUTE = 1.2


def crowd_window(
    scene: Scene, sources: Sequence[Source], rng: np.random.Generator, gadgets: Sequence[Trace] = ()
) -> LabelledWindow | None:
    """None if nothing is heard."""
    traces = _draw_traces(scene, sources, rng)
    traces += [gadgets[int(rng.integers(len(gadgets)))] for _ in range(scene.gadgets)]
    tables, scans = zip(*(_stay(trace, scene, rng) for trace in traces), strict=True)
    device = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    if not len(device):
        return None
    heard = LabelledBursts(concatenate(tables), device)
    scan = Groups(np.column_stack([device, np.concatenate(scans)])).labels
    _make_distinct(heard, scene, rng)
    _shape_bursts(heard, scene, rng)
    heard = together([_received(heard, *each) for each in enumerate(_signals(heard, scan, scene, rng))])
    return LabelledWindow(heard, scene.seconds) if len(heard.device) else None


def _draw_traces(scene: Scene, sources: Sequence[Source], rng: np.random.Generator) -> list[Trace]:
    traces, odds = list[Trace](), list[float]()
    for rank, number in enumerate(rng.permutation(len(sources))[: scene.models], 1):
        habits = sources[number][scene.tuning]
        talkative = np.array([trace.scans_a_minute > _TALKATIVE_SCANS_A_MINUTE for trace in habits])
        habit_odds = np.where(talkative, scene.talkative_odds, 1) / len(habits)
        if scene.one_habit:
            habit_odds = rng.multinomial(1, habit_odds / habit_odds.sum()) * habit_odds.sum()
        traces += habits
        odds += list(habit_odds / rank**scene.popularity)
    return [traces[number] for number in rng.choice(len(traces), scene.phones, p=np.divide(odds, sum(odds)))]


def _stay(trace: Trace, scene: Scene, rng: np.random.Generator) -> tuple[BurstTable, Indices]:
    """A random part of the trace, moved into the window, and the number of each burst's scan."""
    pace = max(scene.pace * rng.uniform(1 - scene.drift, 1 + scene.drift), scene.seconds / trace.seconds)
    arrives, leaves = 0.0, scene.seconds
    if rng.random() < scene.passing:
        stay = log_uniform(rng, 15, SECONDS)
        arrives = rng.uniform(-stay, scene.seconds)
        arrives, leaves = max(arrives, 0), min(arrives + stay, scene.seconds)
    offset = rng.uniform(0, max(trace.seconds * pace - scene.seconds, 0))
    part = slice(*trace.bursts["start"].searchsorted([(offset + arrives) / pace, (offset + leaves) / pace]))
    bursts = trace.bursts[part].copy()
    shift = bursts["start"] * (pace - 1) - offset
    bursts["start"] += shift
    bursts["end"] += shift
    return bursts, trace.scan[part]


def _make_distinct(heard: LabelledBursts, scene: Scene, rng: np.random.Generator) -> None:
    """Copies of one trace get their own addresses, sequence numbers, variant and, mostly, networks."""
    bursts, device = heard
    devices = device[-1] + 1
    salt = rng.integers(1, 2**63, devices, np.uint64)
    bursts["address"] ^= salt[device]
    bursts["ssid"] ^= (salt * (rng.random(devices) < 0.8))[device] * (bursts["ssid"] > 0)
    # Some recordings have scrambled local bits, and the networks must not know their phones by that.
    bursts["local"] |= ((np.bincount(device, bursts["local"], devices) > 0) & (rng.random() < 0.85))[device]
    # Some models start each scan at about 0, and so do all their copies.
    carries_on = np.bincount(device, bursts["sequence"] > 40, devices) > 0
    steps = rng.integers(SEQUENCE_NUMBERS, size=devices) * carries_on
    bursts["sequence"] = (bursts["sequence"] + steps[device]) % SEQUENCE_NUMBERS
    odds = np.arange(1.0, scene.variants + 1) ** -scene.variant_popularity
    variant = rng.choice(scene.variants, devices, p=odds / odds.sum()).astype(np.uint32)
    # Shifted past the HT subfields that follow a phone's state.
    differs = variant[device] << 7
    if scene.variant_field.startswith("ht_"):
        differs *= has_ht(bursts["signature"])
    bursts["signature"][:, Signature._fields.index(scene.variant_field)] ^= differs


def _shape_bursts(heard: LabelledBursts, scene: Scene, rng: np.random.Generator) -> None:
    """Real devices of one signature may differ in IFAT, and those of different signatures may not."""
    bursts, device = heard
    if scene.shared_burst:
        frames, ifat = scene.shared_burst
        bursts["frames"], bursts["shortest_ifat"] = frames, ifat if frames > 1 else np.nan
        bursts["end"] = bursts["start"] + (frames - 1) * ifat
    slower = rng.lognormal(0, scene.ifat_spread, device[-1] + 1)[device]
    bursts["end"] = bursts["start"] + (bursts["end"] - bursts["start"]) * slower
    bursts["shortest_ifat"] *= slower


def _signals(
    heard: LabelledBursts, scan: Indices, scene: Scene, rng: np.random.Generator
) -> Iterator[Floats]:
    """For each sensor, each burst's signal, by log-distance path loss. It is -inf for a missed scan."""
    bursts, device = heard
    devices = device[-1] + 1
    places = rng.uniform(-0.5, 0.5, (devices, 2)) * scene.room_metres
    power = rng.normal(-38, 3, devices) - (rng.random(devices) < scene.outside) * rng.uniform(8, 35, devices)
    in_hand = (rng.random(devices) < scene.in_hand) & ~np.isnan(scene.noise_db)
    noise_db = np.where(in_hand, rng.uniform(4, 9, devices), scene.noise_db)[device]
    trend = (rng.normal(0, 0.02, devices) * in_hand)[device]  # dB a second, as it is carried about
    radius = scene.sensor_ring * scene.room_metres * (scene.sensors > 1)
    for angle in np.arange(scene.sensors) * 2 * np.pi / scene.sensors:
        metres = np.linalg.norm(places - radius * np.array([np.sin(angle), np.cos(angle)]), axis=1)
        noise = noise_db * rng.normal(size=len(scan))[scan]
        noise += trend * np.minimum(bursts["start"] - scene.seconds / 2, 300)
        noise += rng.normal(0, min(1.2, scene.noise_db), len(bursts)) / np.sqrt(bursts["frames"])
        noise -= ((rng.random(len(scan)) < scene.faint) * rng.uniform(8, 30, len(scan)))[scan]
        if scene.recorded_noise and angle == 0 and not np.isnan(scene.noise_db):
            noise = np.where(np.isnan(bursts["rssi_dbm"]) | in_hand[device], noise, bursts["rssi_dbm"])
        signal = (power - 10 * scene.exponent * np.log10(np.maximum(metres, 1)))[device] + noise
        signal -= scene.five_ghz_loss_db * is_five_ghz(bursts["signature"])
        yield np.where(rng.random(len(scan))[scan] < scene.scans_heard, signal, -np.inf)


def _received(sent: LabelledBursts, sensor: int, signal_dbm: Floats) -> LabelledBursts:
    heard = sent.only(kept := ~(signal_dbm < _WEAKEST_DBM))
    heard.bursts["rssi_dbm"], heard.bursts["sensor"] = signal_dbm[kept], sensor
    return heard
