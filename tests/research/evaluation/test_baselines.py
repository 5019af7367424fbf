from sniffd.capture.frames.decode import decode
from sniffd.core.tick import FrameTotals
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.window.rolling import tabulate
from sniffd.research.evaluation.baselines import baseline_counts
from sniffd.research.evaluation.scores import score_counts
from sniffd.settings import Settings
from tests.support.frames import BODY, START, probe_frame

OTHER_MODEL = BODY.replace(b"\x2d\x01\x17", b"\x6e\x01\x03")


def test_each_rule_counts_what_it_is_named_for():
    frames = [
        *(probe_frame(second, address=second) for second in range(1, 7)),
        *(probe_frame(second, address=second, body=OTHER_MODEL) for second in range(7, 13)),
        probe_frame(13, address=bytes([0, 1, 2, 3, 4, 5])),  # too quiet for DBSCAN
        probe_frame(14, address=14, rssi=-90),
    ]
    pipeline = Pipeline(Settings(), FrameTotals())
    for frame in frames:
        pipeline.ingest(decode(frame))
    bursts = pipeline.prepare_tick(START + 30, START + 30).window.bursts
    assert baseline_counts(bursts, -75) == {"addresses": 13, "signatures": 3, "paper's DBSCAN": 2}


def test_an_empty_window_counts_nothing():
    assert set(baseline_counts(tabulate([]), -75).values()) == {0}


def test_scores():
    assert score_counts([12, 6], [10, 10], ([9, 5], [13, 7])) == (3, 0.3, -1, 0.5)
    assert score_counts([2], [0]) == (2, None, 2, None)
