"""Frames to a window, and to its estimate."""

from types import SimpleNamespace

from sniffd.capture.frames.decode import decode
from sniffd.core.tick import FrameTotals
from sniffd.counting.clusters.dbscan import find_clusters
from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.estimator import Estimator
from sniffd.counting.model import shipped_model
from sniffd.counting.pipeline import Pipeline
from sniffd.settings import Settings
from tests.support.frames import START


def window(*sniffers, seconds=300):
    pipeline = Pipeline(Settings(), FrameTotals(), len(sniffers))
    pipeline.set_listening(True, START)
    for sniffer, frames in enumerate(sniffers):
        for frame in sorted(frames):
            pipeline.ingest(decode(frame), sniffer)
    return pipeline.prepare_tick(START + seconds, START + seconds).window


def clusters(frames):
    """For each burst of their window."""
    observations = find_observations([window(frames).bursts], [300])
    return find_clusters(observations, shipped_model().pair_network).labels[observations.of_burst]


def estimate(*sniffers, limit=-75, seconds=300):
    """With `devices`, `low` and `high` beside its other fields."""
    counted = Estimator(limit).estimate(window(*sniffers, seconds=seconds))
    return SimpleNamespace(**vars(counted), **counted.total._asdict())
