"""The gain from reading data frames, in simulated crowds: python -m benchmarks.joined"""

from statistics import fmean

from sniffd.counting.replay.ticks import replay
from sniffd.research.simulation.crowds import START, by_sensor, simulate_crowd
from sniffd.research.simulation.joined_phones import some_joined
from sniffd.research.simulation.propagation import Propagation
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from sniffd.settings import Settings

SIZES, SEEDS, SECONDS = (10, 40), range(6), 300


def errors(joined, phones, seed):
    """Of probe requests alone, the sum of both counts, the larger of them and the total; and the coverage."""
    crowd = simulate_crowd(
        some_joined(synthetic_scans, joined), phones, START, SECONDS, 1, Propagation(), seed
    )
    settings = Settings.model_validate(
        {"capture": {"data_frames": True}, "window": {"interval_seconds": SECONDS}}
    )
    tick = next(tick for tick in replay([by_sensor(crowd)], settings) if tick.time == START + SECONDS)
    both = tick.probing_above[-75], tick.joined_devices
    counts = both[0], sum(both), max(both), tick.devices
    return *(abs(count / phones - 1) for count in counts), tick.devices_low <= phones <= tick.devices_high


def main():
    print(*(f"{title:>10}" for title in ("Joined", "Probes", "Sum", "Larger", "Total", "Coverage")))
    for joined in (0.3, 0.7, 1):
        columns = zip(*(errors(joined, phones, seed) for phones in SIZES for seed in SEEDS), strict=True)
        print(*(f"{share:10.0%}" for share in (joined, *map(fmean, columns))))


if __name__ == "__main__":
    main()
