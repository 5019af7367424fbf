"""Decides when each destination is sent what it has not heard, and tries again when that fails."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sniffd.core.errors import UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.outputs.notifications.incidents import Incident, Key, State, Told, Watch
from sniffd.outputs.notifications.messages import TEST, Message, message_about
from sniffd.outputs.status import Status
from sniffd.settings.notifications import SERVICES, Destination, NotificationSettings

log = logging.getLogger(__name__)

TOLD_FILE = "notifications.json"
GATHER_SECONDS = 120  # so that what fails together is one message
_RETRY_SECONDS = (60, 120, 300, 600, 1800)  # the last one repeats
_SUMMARY_DELAY_SECONDS = 7 * 3600  # so that no phone rings at midnight
_PERIODS_KEPT = 8  # more than the latest, in case the clock is wrong for a while

Length = Literal["week", "month"]
# Of the last such period before a time. None if there is nothing to sum up.
Summarise = Callable[[Length, float], Message | None]


class Failure(NamedTuple):
    answer: str
    attempts: int
    retry_at: float


_NO_FAILURE = Failure("", 0, 0)


class _Period(NamedTuple):
    length: Length
    name: str
    now: float  # it is the last that had ended by then


class Notifier:
    """Each destination is sent to on a thread that nothing waits for, not even a restart."""

    def __init__(self, folder: Path | None, clock: Callable[[], float] = time.monotonic) -> None:
        self._path, self._clock = folder and folder / TOLD_FILE, clock
        self._told = Told()
        with suppress(UserError):  # a damaged file only has a message sent again
            self._told = (self._path and read_state(self._path, Told)) or self._told
        self._saved, self._watch = self._told.model_copy(deep=True), Watch(self._told)
        self._gathering_until: float | None = None
        self._lock = threading.Lock()
        self.failures: dict[str, Failure] = {}  # by destination
        self.senders: dict[str, threading.Thread] = {}

    def look(self, settings: NotificationSettings, statuses: Sequence[Status], summarise: Summarise) -> None:
        destinations, seconds = {each.id: each for each in settings.destinations}, self._clock()
        with self._lock:
            has_news = self._watch.update(statuses, settings, seconds)
            if has_news and self._gathering_until is None:
                self._gathering_until = seconds + GATHER_SECONDS
            if self._gathering_until is not None and seconds >= self._gathering_until:
                self._gathering_until = None
            self.failures = {id: each for id, each in self.failures.items() if id in destinations}
            self.senders = {id: each for id, each in self.senders.items() if each.is_alive()}
            self._told.summaries = {id: self._told.summaries.get(id, []) for id in destinations}
            self._save()
            for id, destination in destinations.items():
                if id not in self.senders and seconds >= self.failures.get(id, _NO_FAILURE).retry_at:
                    self._start_sending(destination, _periods(settings, statuses), summarise)

    def test(self, destination: Destination) -> None:
        """Raises UserError with the server's answer. If it works, what has waited is sent soon."""
        _send(destination, TEST)
        with self._lock:
            self.failures.pop(destination.id, None)

    def _start_sending(self, to: Destination, periods: Sequence[_Period], summarise: Summarise) -> None:
        incidents = self._told.incidents if self._gathering_until is None else []
        # Copies, which stay as they are while they are sent.
        news = [each.model_copy(deep=True) for each in incidents if each.heard.get(to.id) != each.state]
        due = [period for period in periods if period.name not in self._told.summaries[to.id]]
        if news or due:
            arguments = to, news, due, summarise
            self.senders[to.id] = threading.Thread(None, self._deliver, "notifying", arguments, daemon=True)
            self.senders[to.id].start()

    def _deliver(
        self, to: Destination, news: Sequence[Incident], due: Sequence[_Period], summarise: Summarise
    ) -> None:
        try:
            if news:
                _send(to, message_about(news, to.id))
                self._note_sent(to, {each.key: each.state for each in news}, [])
            for period in due:
                if summary := summarise(period.length, period.now):
                    _send(to, summary)
                self._note_sent(to, {}, [period.name])
        except UserError as error:
            self._note_failure(to, str(error))
        except Exception as error:  # its text might hold a secret
            self._note_failure(to, f"sniffd itself failed, with {type(error).__name__}")

    def _note_sent(self, to: Destination, states: Mapping[Key, State], periods: list[str]) -> None:
        with self._lock:
            for incident in self._told.incidents:
                if incident.key in states:
                    incident.heard[to.id] = states[incident.key]
            self._told.summaries[to.id] = (self._told.summaries.get(to.id, []) + periods)[-_PERIODS_KEPT:]
            self._save()
            if self.failures.pop(to.id, None):
                log.info("notifications by %s are sent again", SERVICES[to.service].name)

    def _note_failure(self, to: Destination, answer: str) -> None:
        with self._lock:
            if not (attempts := self.failures.get(to.id, _NO_FAILURE).attempts):
                name = SERVICES[to.service].name
                log.warning("a notification by %s was not sent; Settings, Notifications says why", name)
            wait = _RETRY_SECONDS[min(attempts, len(_RETRY_SECONDS) - 1)]
            self.failures[to.id] = Failure(answer, attempts + 1, self._clock() + wait)

    def _save(self) -> None:
        """A full disk is one of the things to tell of, so it stops nothing."""
        if self._path and self._told != self._saved:
            with suppress(UserError):
                write_state(self._path, self._told)
                self._saved = self._told.model_copy(deep=True)


def _periods(settings: NotificationSettings, statuses: Sequence[Status]) -> list[_Period]:
    """Those whose summaries should have been sent by now. Without a history there are none."""
    if not (statuses and statuses[0].history):
        return []
    now = statuses[0].now - _SUMMARY_DELAY_SECONDS
    today = statuses[0].settings.room.local(now)
    week = _Period("week", f"before {today:%G-W%V}", now)
    month = _Period("month", f"before {today:%Y-%m}", now)
    return [week] * settings.weekly_summary + [month] * settings.monthly_summary


def _send(destination: Destination, message: Message) -> None:
    from sniffd.outputs.notifications.sending import send  # Apprise takes memory

    send(destination, message)
