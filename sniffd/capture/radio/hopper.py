"""Moves one adapter from channel to channel, and learns which channels it really reaches."""

import errno
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence

from sniffd.capture.frames.records import Frame
from sniffd.capture.radio.faults import Fault, RadioError
from sniffd.capture.radio.health import RadioHealth
from sniffd.capture.radio.sent_channel import Frequencies, frequencies_of, was_reached
from sniffd.core.channels import channel_name

DWELL_SECONDS, LONGEST_DWELL_SECONDS = 0.5, 2.0
SKIP_SECONDS = 600
_DWELL_PER_RETUNE = 10  # so that a slow adapter, too, listens nine tenths of the time
_SETTLE_SECONDS = 0.1  # frames from the channel before may still be on their way up the USB
# A phone right beside the antenna is heard from far channels too, so a few visits prove nothing.
_STUCK_AFTER_VISITS, _FRAMES_COMPARED = 5, 20


class Hopper:
    def __init__(self, frequencies_mhz: Sequence[int], health: RadioHealth) -> None:
        self._frequencies = frequencies_mhz
        self._health = health
        self._skipped_until: dict[int, float] = {}
        self._reported: set[tuple[int, Fault]] = set()
        self.start("", lambda _: None)

    def start(self, interface: str, tune: Callable[[int], None]) -> None:
        """For an adapter that has just been set up, and is on no known channel."""
        self._interface, self._tune = interface, tune
        self._skipped_until.clear()
        self._misses: Counter[int] = Counter()
        self._tuned: int | None = None
        self._heard: set[Frequencies] = set()  # during this visit
        self._tuned_at = self._counted_at = self.dwell_ends = -math.inf

    def usable(self, further_mhz: Sequence[int] = ()) -> list[int]:
        now, wanted = time.monotonic(), dict.fromkeys([*self._frequencies, *further_mhz])
        return [each for each in wanted if self._skipped_until.get(each, now) <= now]

    def hop(self, frequencies_mhz: Sequence[int]) -> None:
        """Moves to the next of these channels, or stays if there is only the one. Raises OSError."""
        stuck = self._end_visit()
        after = frequencies_mhz.index(self._tuned) + 1 if self._tuned in frequencies_mhz else 0
        frequency = frequencies_mhz[after % len(frequencies_mhz)]
        started = time.monotonic()
        if frequency != self._tuned or stuck:
            try:
                self._tune(frequency)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                    raise
                fix = "if the adapter has that band, set the Wi-Fi country"
                self._report(frequency, Fault.CHANNEL_REFUSED, "refuses", fix)
                self._skipped_until[frequency] = started + SKIP_SECONDS
                return
            self._tuned_at = self._counted_at = time.monotonic()
        self._tuned = frequency
        now = time.monotonic()
        dwell = max(DWELL_SECONDS, _DWELL_PER_RETUNE * (now - started))
        self.dwell_ends = now + min(dwell, LONGEST_DWELL_SECONDS)

    def observe(self, frames: Sequence[Frame], hearing: bool) -> None:
        """Counts the time listened, and notes where the frames were sent."""
        if self._tuned is None:
            return
        now = time.monotonic()
        if hearing:
            self._health.note_listening(self._tuned, now - self._counted_at)
        self._counted_at = now
        for frame in frames[-_FRAMES_COMPARED:]:
            if frame.time > self._tuned_at + _SETTLE_SECONDS and (heard := frequencies_of(frame)):
                self._heard.add(heard)

    def _end_visit(self) -> bool:
        """Whether all that was heard came from another channel."""
        heard, self._heard = self._heard, set()
        if self._tuned is None or (reached := was_reached(self._tuned, heard)) is None:
            return False
        if reached:
            self._misses[self._tuned] = 0
            return False
        self._misses[self._tuned] += 1
        if self._misses[self._tuned] >= _STUCK_AFTER_VISITS:
            self._report(self._tuned, Fault.CHANNEL_STUCK, "does not really move to", "try another driver")
            if len(self.usable()) > 1:  # the last channel is kept, since the wrong one is better than none
                self._skipped_until[self._tuned] = time.monotonic() + SKIP_SECONDS
        return True

    def _report(self, frequency: int, fault: Fault, verb: str, fix: str) -> None:
        if (frequency, fault) not in self._reported:
            self._reported.add((frequency, fault))
            cause = f"{self._interface} {verb} channel {channel_name(frequency)}"
            self._health.note_fault(RadioError(fault, cause, fix))
