"""Past a limit, frames are dropped and counted, and the ticks of that window are marked as degraded."""

from sniffd.capture.frames.decode import decode
from sniffd.core.tick import FrameTotals
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.window.rolling import MAX_WINDOW_BURSTS
from sniffd.settings import Settings
from tests.support.frames import START, probe_frame


def listening():
    pipeline = Pipeline(Settings(), FrameTotals())
    pipeline.set_listening(True, START)
    return pipeline


def count(pipeline, seconds):
    return pipeline.count(pipeline.prepare_tick(START + seconds, START + seconds))


def test_a_full_window_evicts_its_oldest_bursts():
    pipeline, probe = listening(), decode(probe_frame())
    for number in range(MAX_WINDOW_BURSTS + 5000):
        pipeline.ingest(probe._replace(time=START + number / 1000, address=number.to_bytes(6)))
    full = count(pipeline, 120)
    assert (full.bursts, full.degraded, full.listened_seconds) == (MAX_WINDOW_BURSTS, True, 115)
    assert pipeline.totals.dropped["window_limit"] == 5000
    assert not count(pipeline, 420).degraded


def test_frames_that_the_kernel_dropped_mark_the_estimate():
    pipeline = listening()
    pipeline.note_kernel_drops(0, START + 10)
    assert not count(pipeline, 30).degraded
    pipeline.note_kernel_drops(7, START + 40)
    assert [count(pipeline, seconds).degraded for seconds in (60, 330, 360)] == [True, True, False]
    assert pipeline.totals.dropped["kernel"] == 7
