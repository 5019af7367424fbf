"""All that the routes know of one room."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sniffd.history.head_counts import HeadCountLog
from sniffd.history.recorder import Recorder
from sniffd.settings import Settings
from sniffd.tick import Status, Tick

Source = Literal["radio", "sniffers", "recording", "simulation"]

RECENT_STEP_SECONDS = 60  # `read_recent_ticks` gives at most one tick in each


@dataclass(frozen=True)
class Room:
    settings: Settings
    read_status: Callable[[], Status]
    read_recent_ticks: Callable[[], list[Tick]]
    source: Source = "radio"
    fused_name: str = ""  # as in fusion.rooms
    read_sniffers: Callable[[], Mapping[str, str | None]] = dict  # each one's problem
    read_adapters: Callable[[], Sequence[str | None]] = list  # likewise
    recorder: Recorder | None = None
    head_counts: HeadCountLog | None = None

    @property
    def title(self) -> str:
        return self.settings.room.name or self.fused_name or "Room occupancy"

    def now(self) -> int:
        """A recording and the demo keep their own time."""
        if self.source in ("recording", "simulation") and (ticks := self.read_recent_ticks()):
            return ticks[-1].time
        tick = self.read_status().tick
        return tick.time if tick else int(time.time())
