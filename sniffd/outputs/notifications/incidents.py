"""Which conditions have lasted, and who has heard of them.

There is no queue. A message is all that a destination has not heard yet, so any outage ends in one message.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import product
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel

from sniffd.outputs.notifications.conditions import CONDITIONS
from sniffd.outputs.status import Status
from sniffd.settings.notifications import NotificationSettings

CLEAR_MINUTES = 5
_KEPT_SECONDS = 86_400  # after its end, for a destination that cannot be reached

State = Literal["began", "ended"]


class Key(NamedTuple):
    room: str
    condition: str
    sensor: str


class Incident(BaseModel):
    key: Key
    headline: str
    advice: str
    all_clear: str
    began: AwareDatetime  # by the room's clock
    ended: AwareDatetime | None = None
    heard: dict[str, State] = {}  # the latest, by destination

    @property
    def state(self) -> State:
        return "ended" if self.ended else "began"


class Told(BaseModel):
    """The state folder keeps it, so that nothing is sent twice."""

    format_version: Literal[1] = 1
    incidents: list[Incident] = []
    summaries: dict[str, list[str]] = {}  # the latest periods, by destination


class Watch:
    """Begins an incident when a condition has held for its wait, and ends it when it has stayed away."""

    def __init__(self, told: Told) -> None:
        self._told = told
        self._since: dict[Key, float] = {}  # of each change that has not lasted long enough yet

    def update(self, statuses: Sequence[Status], settings: NotificationSettings, seconds: float) -> bool:
        """Returns whether any began or ended. `seconds` is from a clock that is never set."""
        rooms, destinations = {each.name: each for each in statuses}, [to.id for to in settings.destinations]
        chosen = [name for name, condition in CONDITIONS.items() if getattr(settings, condition.setting)]
        incidents = {
            each.key: each
            for each in self._told.incidents
            if each.key.room in rooms and each.key.condition in chosen
            if not _is_done_with(each, destinations, rooms[each.key.room].now)
        }
        found, known = _findings(statuses, chosen, settings)
        standing = {key for key, incident in incidents.items() if not incident.ended}
        changed = [key for key in found.keys() ^ standing if key[:2] in known]
        self._since = {key: self._since.get(key, seconds) for key in changed}
        for key in sorted(changed):
            wait = 60 * (CLEAR_MINUTES if key in standing else CONDITIONS[key.condition].wait_minutes)
            if seconds - self._since[key] < wait:
                continue
            del self._since[key]
            status = rooms[key.room]
            at = status.settings.room.local(status.now - wait)
            if key in standing:
                incidents[key].ended = at
            else:
                begun = _begun(key, status, settings, found[key], at)
                if key in incidents:  # whoever has missed the all-clear need not hear of it again
                    begun.heard = incidents[key].heard
                incidents[key] = begun
        self._told.incidents = list(incidents.values())
        return len(self._since) < len(changed)


def _findings(
    statuses: Sequence[Status], conditions: Sequence[str], settings: NotificationSettings
) -> tuple[dict[Key, str], set[tuple[str, str]]]:
    """What is amiss, with its advice, and each room and condition that could be judged."""
    found: dict[Key, str] = {}
    known = set()
    for status, name in product(statuses, conditions):
        if (findings := CONDITIONS[name].find(status, settings)) is not None:
            found |= {Key(status.name, name, sensor): advice for sensor, advice in findings.items()}
            known.add((status.name, name))
    return found, known


def _begun(key: Key, status: Status, settings: NotificationSettings, advice: str, at: datetime) -> Incident:
    condition, percent = CONDITIONS[key.condition], settings.capacity_percent
    words = {
        "room": status.settings.room.name or key.room or "The room",
        "sensor": key.sensor,
        "share": "capacity" if percent == 100 else f"{percent}% of its capacity",
    }
    headline, all_clear = condition.headline.format_map(words), condition.all_clear.format_map(words)
    return Incident(key=key, headline=headline, advice=advice, all_clear=all_clear, began=at)


def _is_done_with(incident: Incident, destinations: Sequence[str], now: float) -> bool:
    if not incident.ended:
        return False
    all_have_heard = all(incident.heard.get(each) == "ended" for each in destinations)
    return all_have_heard or now - incident.ended.timestamp() > _KEPT_SECONDS
