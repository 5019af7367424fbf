"""The real sniffd with a capture in place of its packet socket, so that it needs no root.

    python -m tests.support.recorded_sensor CAPTURE CLOCK_ERROR_SECONDS PYTHON -m sniffd ARGUMENT...

Each frame arrives when its timestamp says.
"""

import sys
import time
from collections import deque
from pathlib import Path

from sniffd.__main__ import main
from sniffd.capture import packet_socket
from sniffd.capture.files import read_capture
from sniffd.capture.radio import privileges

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


if __name__ == "__main__":
    capture, clock_error, _python, _m, *sys.argv[:] = sys.argv[1:]
    packet_socket.PacketSocket = lambda _interface: RecordedSocket(Path(capture))
    privileges.require_privileges = lambda _manage: None
    time.time = lambda: true_time() + float(clock_error)
    main()
