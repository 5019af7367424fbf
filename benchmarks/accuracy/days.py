"""Days of a real room."""

from dataclasses import dataclass
from pathlib import Path

from sniffd.capture.files import read_capture
from sniffd.research.training.known_devices import read_bursts
from sniffd.settings import Settings


@dataclass
class Days:
    captures: list[Path]
    counts: Path | None  # their head counts
    settings: Settings
    second_sensor: Path | None = None  # a folder of some of the days from another place, under the same names

    def bursts(self):
        others = [self.second_sensor / each.name for each in self.captures] if self.second_sensor else []
        sensors = self.captures, [path for path in others if path.exists()]
        recordings = [[*map(read_capture, paths)] for paths in sensors if paths]
        return read_bursts(recordings, self.settings.filter.ignored_prefixes())
