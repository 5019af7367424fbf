"""Shows a site's rooms to its notifier."""

from collections.abc import Callable, Sequence
from functools import partial

from sniffd.core.errors import HistoryError, UserError
from sniffd.daemon.chores import Chore
from sniffd.daemon.room import Room
from sniffd.daemon.room.reading import reading_rooms
from sniffd.daemon.site import Site
from sniffd.outputs.notifications.messages import Message
from sniffd.outputs.notifications.notifier import Length
from sniffd.reports.digest import digest

LOOK_EVERY_SECONDS = 10.0

# Does the work in turn with the page's reports, since two at once might not fit into memory.
InTurn = Callable[[Callable[[], Message | None]], Message | None]


def notifying_chore(site: Site, in_turn: InTurn) -> Chore:
    def look() -> None:
        settings = site.settings.notifications
        statuses = [room.status() for room in rooms] if settings.send_to else []
        site.notifier.look(settings, statuses, lambda *period: in_turn(partial(_summary, rooms, *period)))

    rooms = site.rooms
    return Chore(LOOK_EVERY_SECONDS, [look])


def _summary(rooms: Sequence[Room], length: Length, now: float) -> Message | None:
    try:
        with reading_rooms(rooms, with_former=bool(rooms[0].name)) as counts:
            title, text, report = digest(counts, length, now)
    except HistoryError:
        raise
    except UserError:  # every room was closed, or had not been set up yet
        return None
    return Message(title, text, report=report)
