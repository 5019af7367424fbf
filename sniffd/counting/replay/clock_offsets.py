"""Finds how far the clocks of several sensors' captures are apart, from the scans that both heard.

Most addresses are used for one scan only. When two sensors heard such an address, it was at one moment.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from statistics import median
from zlib import crc32

from sniffd.capture.frames.decode import decode_all
from sniffd.capture.frames.records import Frame, Probe
from sniffd.counting.window.tokens import Tokenizer

_MAX_ADDRESSES = 50_000  # for each sensor; past this, a sample is kept
_SAME_MOMENT_SECONDS = 2.0  # what is left below this is aligned within each window
_MIN_SHARED_ADDRESSES, _MIN_FRACTION_AGREEING = 10, 0.6


def clock_offsets(sensors: Iterable[Iterable[Frame]]) -> Iterator[float]:
    """For each sensor, the seconds that its clock is ahead of the first's, or 0 where that is unclear."""
    tokenizer = Tokenizer()
    known: dict[int, float] = {}  # by the first sensor's clock
    for frames in sensors:
        moments = _moments(frames, tokenizer)
        yield (offset := _offset(moments, known))
        known = {token: time - offset for token, time in moments.items()} | known


def _offset(moments: Mapping[int, float], known: Mapping[int, float]) -> float:
    offsets = [time - known[token] for token, time in moments.items() if token in known]
    if len(offsets) < _MIN_SHARED_ADDRESSES:
        return 0
    usual = median(offsets)
    agreeing = sum(abs(offset - usual) <= _SAME_MOMENT_SECONDS for offset in offsets)
    clear = agreeing >= _MIN_FRACTION_AGREEING * len(offsets)
    return usual if clear and abs(usual) > _SAME_MOMENT_SECONDS else 0


def _moments(frames: Iterable[Frame], tokenizer: Tokenizer) -> dict[int, float]:
    """When each address that was used only briefly was heard, by its token."""
    # The sample goes by the address itself, so that every sensor and every run keeps the same ones.
    spans: dict[int, tuple[int, float, float]] = {}  # (checksum, first, last)
    one_in = 1
    for probe in decode_all(frames):
        if isinstance(probe, Probe) and not (checksum := crc32(probe.address)) % one_in:
            token = tokenizer.token(probe.address)
            _, first, last = spans.get(token, (0, math.inf, -math.inf))
            spans[token] = checksum, min(first, probe.time), max(last, probe.time)
            if len(spans) > _MAX_ADDRESSES:
                one_in *= 2
                spans = {token: span for token, span in spans.items() if not span[0] % one_in}
    return {token: first for token, (_, first, last) in spans.items() if last - first <= _SAME_MOMENT_SECONDS}
