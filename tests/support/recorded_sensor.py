"""The real sniffd with a capture in place of its packet socket, so that it needs no root."""

import time
from collections import deque
from functools import partial

from sniffd.capture import receiver
from sniffd.capture.files import read_capture
from sniffd.daemon.sources import radio

true_time = time.time


class RecordedSocket:
    def __init__(self, capture):
        self._frames = deque(frame for frame in read_capture(capture) if frame.time > true_time())
        self._to_monotonic = time.monotonic() - true_time()

    def receive(self, _timeout_seconds):
        time.sleep(0.1)
        due = []
        while self._frames and self._frames[0].time <= true_time():
            due.append(self._frames.popleft())
        return [frame._replace(time=frame.time + self._to_monotonic) for frame in due]

    def take_drops(self):
        return 0

    def frames_heard(self):
        return 0

    def close(self):
        pass


def hearing(capture, clock_error=0):
    """A daemon's `patch`. Each frame arrives when its timestamp says."""
    return partial(_patch, capture, clock_error)


def _patch(capture, clock_error):
    receiver.PacketSocket = lambda _interface: RecordedSocket(capture)
    radio.require_privileges = lambda _manage: None
    time.time = lambda: true_time() + clock_error
