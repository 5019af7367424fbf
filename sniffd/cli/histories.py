"""Opens the histories that a command names."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from sniffd.core.errors import UserError
from sniffd.history.file import History, open_history
from sniffd.reports.past import Past

log = logging.getLogger(__name__)

# Damage in large files shows as they are read. A check would read years for a report of one month.
_CHECKED_BYTES = 32 << 20


@contextmanager
def open_room(file: Path, name: str | None) -> Iterator[History]:
    """The room with this name, or the file's only one."""
    with open_history(file, "") as whole:
        rooms = whole.rooms()
        called = [room for room in rooms if name and whole.of_room(room).is_called(name)]
    with open_history(file, called[0] if len(called) == 1 else name) as history:
        yield history


@contextmanager
def open_rooms(
    files: Sequence[Path], names: Sequence[str], given: Mapping[str, object]
) -> Iterator[list[Past]]:
    """The rooms with these names, or all. `given` holds settings of a room, in place of the stored ones."""
    with ExitStack() as files_open:
        yield _chosen(_open_all(files_open, files, given), names)


def _open_all(files_open: ExitStack, files: Sequence[Path], given: Mapping[str, object]) -> list[Past]:
    """A file that is named twice counts once."""
    pasts, size = [], 0
    for path in {path.resolve(): path for path in files}.values():
        history = files_open.enter_context(open_history(path, ""))
        if (size := size + history.size_bytes()) <= _CHECKED_BYTES:
            history.check()
        for name in history.rooms():
            past = Past.of(history.of_room(name), str(path))
            pasts.append(replace(past, timeline=past.timeline.overridden(given)))
            if typed := pasts[-1].timeline.unclear_hours:
                log.warning(
                    "%s: the opening hours %s can be read in two ways, and are taken as %s; for others, "
                    "give --opening-hours",
                    path,
                    *(", ".join(hours) for hours in (typed, past.timeline.latest.opening_hours)),
                )
    return pasts


def _chosen(pasts: list[Past], names: Sequence[str]) -> list[Past]:
    def is_called(past: Past, name: str) -> bool:
        return name == past.name or past.history.is_called(name)

    for name in names:
        if not any(is_called(past, name) for past in pasts):
            raise UserError(
                f"--room: there is no {name}; choose from {', '.join(past.name for past in pasts)}"
            )
    return [past for past in pasts if not names or any(is_called(past, name) for name in names)]
