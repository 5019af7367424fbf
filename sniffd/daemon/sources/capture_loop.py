"""The capture thread of one adapter: passes its frames on, and reopens it when it fails or goes deaf."""

import logging
import threading
import time
from contextlib import closing

from sniffd.capture.frames.records import Frame
from sniffd.capture.radio.base import Radio
from sniffd.capture.radio.faults import Fault, RadioError
from sniffd.capture.radio.health import STALLED, STALLED_SECONDS, RadioHealth
from sniffd.capture.radio.remedies import Remedy
from sniffd.capture.receiver import Received, Receiver
from sniffd.daemon.room.counter import Counter
from sniffd.daemon.systemd import Heartbeat

log = logging.getLogger(__name__)

DEAF_SECONDS = 60
_QUIET_SECONDS = 30  # after this silence, an adapter hops over all channels and not only its own
_TRIAL_SECONDS = 6  # how long a deaf adapter listens after it is set up again, before the next remedy
_RECEIVE_SECONDS, _COUNTER_SECONDS = 0.5, 2.0
_CAUSE_SECONDS = 0.3  # an unplugged adapter's link goes down a moment before its interface goes
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS, _LONGEST_CONTESTED_RETRY_SECONDS = 0.5, 3.0, 30.0
_RESET_BACKOFF_SECONDS = 30
_WATCHDOG_SECONDS = 60
_FLUSH_SECONDS = 1.0
_IN_FLIGHT_SECONDS = 0.3  # frames this recent may still be in the kernel's ring


class CaptureLoop:
    def __init__(self, number: int, radio: Radio, counter: Counter, health: RadioHealth) -> None:
        self.heartbeat = Heartbeat(_WATCHDOG_SECONDS)
        self._number, self._radio, self._counter, self._health = number, radio, counter, health
        self._flushed_at = time.monotonic()
        self._deaf = False
        self._reported: dict[str, Fault] = {}  # by message, since the adapter last worked

    def run(self, stop: threading.Event) -> None:
        pause = _FIRST_RETRY_SECONDS
        try:
            while not stop.is_set():
                self.heartbeat.beat()
                started = time.monotonic()
                if fault := self._attempt(stop):
                    if time.monotonic() - started > _RESET_BACKOFF_SECONDS:
                        pause = _FIRST_RETRY_SECONDS
                    contested = fault in (Fault.BUSY, Fault.DRIVER)
                    pause = min(
                        pause, _LONGEST_CONTESTED_RETRY_SECONDS if contested else _LONGEST_RETRY_SECONDS
                    )
                    stop.wait(pause)
                    pause *= 2
        finally:
            self._radio.restore()

    def _attempt(self, stop: threading.Event) -> Fault | None:
        try:
            with closing(self._radio):
                self._radio.open()
                with closing(
                    Receiver(self._radio.name, self._counter.settings.capture.data_frames)
                ) as packets:
                    self._listen(packets, stop)
            return None
        except RadioError as error:
            failure = error
        except OSError as error:
            if stop.wait(_CAUSE_SECONDS):
                return None
            failure = self._radio.explain(error)
        self._deaf &= failure.fault is not Fault.MISSING  # replugged, it gets a fresh start
        self._report_down(failure, time.monotonic())
        return failure.fault

    def _listen(self, packets: Receiver, stop: threading.Event) -> None:
        """Returns when the daemon stops, or when a deaf adapter is to be set up again."""
        opened_at = heard_at = counted_at = time.monotonic()
        frames_heard = packets.frames_heard()
        frames: list[Frame] = []
        if not self._deaf:
            self._report_up()
        while not stop.is_set():
            self.heartbeat.beat()
            hearing = not self._deaf and time.monotonic() - heard_at < _QUIET_SECONDS
            seconds = self._radio.maintain(frames, hearing)
            self._note_progress(packets)
            received = packets.receive(min(seconds, _RECEIVE_SECONDS))
            frames = received.frames
            if self._radio.survey:
                self._radio.survey.hear(received.beacons())
            self._feed(received, *packets.take_drops())

            now, before = time.monotonic(), frames_heard
            if now - counted_at >= _COUNTER_SECONDS:
                frames_heard, counted_at = packets.frames_heard(), now
            if frames or frames_heard > before:
                heard_at = now
                if self._deaf:
                    self._deaf = False
                    self._report_up()
            elif self._deaf:
                remedy = self._radio.revive() if now - opened_at >= _TRIAL_SECONDS else None
                if remedy and remedy.needs_reopening:
                    return
                if remedy is Remedy.CYCLE_LINK:
                    packets.forget_link_down()
            elif counted_at - heard_at >= DEAF_SECONDS:
                self._deaf = True
                cause = (
                    f"{self._radio.name} is deaf: it has heard nothing, not even a beacon, for over a minute"
                )
                fix = "if that lasts, replug it, and check its antenna and the power supply"
                self._report_down(RadioError(Fault.DEAF, cause, fix), since=heard_at)

    def _feed(self, received: Received, dropped: int, data_frames_dropped: int) -> None:
        """Call it also when all is quiet, so that bursts finish."""
        with self._counter.feeding() as pipeline:
            for frame in (*received.probes, *received.traffic):
                pipeline.ingest(frame)
            if (now := time.monotonic()) - self._flushed_at >= _FLUSH_SECONDS:
                self._flushed_at = now
                pipeline.flush(now - _IN_FLIGHT_SECONDS)
            pipeline.totals.data_frames_lost += data_frames_dropped
            pipeline.note_kernel_drops(dropped, now)
        if received.probes:
            self._counter.note_frames()

    def _note_progress(self, packets: Receiver) -> None:
        """Frames that waited through a stall have lost their times, so that stretch was not listened to."""
        read_at, now = self._health.read_at[self._number], time.monotonic()
        if now - read_at > STALLED_SECONDS and not self._deaf:
            log.warning(
                "capture on %s stalled for %.0f s; check the machine's load", self._radio.name, now - read_at
            )
            self._report(STALLED, since=read_at)
            packets.discard_waiting()
            self._report(None, now)
        self._health.read_at[self._number] = now

    def _report_up(self) -> None:
        log.info("listening on %s", self._radio.name)
        self._reported.clear()
        self._report(None, time.monotonic())

    def _report_down(self, failure: RadioError, since: float) -> None:
        if failure.fault not in self._reported.values():
            self._health.note_fault(failure)
        elif str(failure) not in self._reported:
            log.warning("%s", failure)
        self._reported[str(failure)] = failure.fault
        self._report(str(failure), since)

    def _report(self, problem: str | None, since: float) -> None:
        with self._counter.feeding() as pipeline:  # the lock keeps an older report from winning
            self._health.read_at[self._number] = time.monotonic()
            self._health.reported[self._number] = problem
            pipeline.set_listening(self._health.problem is None, since)
