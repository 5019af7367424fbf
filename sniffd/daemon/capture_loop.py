"""Keeps one adapter open and hearing, and passes its frames on."""

import logging
import threading
import time
from contextlib import closing

from sniffd.capture.packet_socket import PacketSocket
from sniffd.daemon.live_pipeline import Sensor
from sniffd.daemon.systemd import Pulse
from sniffd.frames.records import Frame
from sniffd.radio.faults import Fault, RadioError
from sniffd.radio.health import RadioHealth
from sniffd.radio.protocol import Radio
from sniffd.radio.remedies import Remedy

log = logging.getLogger(__name__)

DEAF_SECONDS = 60
_DOUBT_SECONDS = 30  # an adapter with a share of the channels then tries the others, too
_TRIAL_SECONDS = 6  # for an adapter that was set up afresh to hear something, however long that took
_RECEIVE_SECONDS, _COUNTER_SECONDS = 0.5, 2.0
_CAUSE_SECONDS = 0.3  # an unplugged adapter's link goes down a moment before its interface goes
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS, _LONGEST_CONTESTED_RETRY_SECONDS = 0.5, 3.0, 30.0
_STEADY_SECONDS = 30
_STALLED_SECONDS = 60


class Listener:
    def __init__(self, number: int, radio: Radio, sensor: Sensor, health: RadioHealth) -> None:
        self.pulse = Pulse(_STALLED_SECONDS)
        self._number, self._radio, self._sensor, self._health = number, radio, sensor, health
        self._deaf = False
        self._reported: dict[str, Fault] = {}  # by message, since the adapter last worked

    def run(self, stop: threading.Event) -> None:
        pause = _FIRST_RETRY_SECONDS
        try:
            while not stop.is_set():
                self.pulse.beat()
                started = time.monotonic()
                if fault := self._attempt(stop):
                    if time.monotonic() - started > _STEADY_SECONDS:
                        pause = _FIRST_RETRY_SECONDS
                    contested = fault in (Fault.BUSY, Fault.DRIVER)
                    pause = min(
                        pause, _LONGEST_CONTESTED_RETRY_SECONDS if contested else _LONGEST_RETRY_SECONDS
                    )
                    stop.wait(pause)
                    pause *= 2
        finally:
            self._radio.give_back()

    def _attempt(self, stop: threading.Event) -> Fault | None:
        try:
            with closing(self._radio):
                self._radio.open()
                with closing(PacketSocket(self._radio.name)) as packets:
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

    def _listen(self, packets: PacketSocket, stop: threading.Event) -> None:
        """Returns to stop, or to have a deaf adapter set up afresh."""
        opened_at = heard_at = counted_at = time.monotonic()
        counter = packets.frames_heard()
        frames: list[Frame] = []
        if not self._deaf:
            self._report_up()
        while not stop.is_set():
            self.pulse.beat()
            hearing = not self._deaf and time.monotonic() - heard_at < _DOUBT_SECONDS
            seconds = self._radio.work(frames, hearing)
            frames = packets.receive(min(seconds, _RECEIVE_SECONDS))
            self._sensor.ingest(frames)
            self._sensor.lost(packets.take_drops())

            now, before = time.monotonic(), counter
            if now - counted_at >= _COUNTER_SECONDS:
                counter, counted_at = packets.frames_heard(), now
            if frames or counter > before:
                heard_at = now
                if self._deaf:
                    self._deaf = False
                    self._report_up()
            elif self._deaf:
                remedy = self._radio.revive() if now - opened_at >= _TRIAL_SECONDS else None
                if remedy and remedy.sets_up:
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
        self._health.problems[self._number] = problem
        self._sensor.report(lambda: self._health.problem, since)
