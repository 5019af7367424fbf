"""What shaped a count: the model, and some of the settings. A calibration holds only for the same."""

from hashlib import sha256
from typing import Self

from pydantic import BaseModel, ConfigDict

from sniffd.counting.model import model_in_use
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

# A count cannot be converted to another value of these. Each has the name that users know it by.
_BINDING = {
    "ignore_checksum": "filter.ignore",
    "window_seconds": "window.length_seconds",
    "channels": "capture.channels",
}


class Setup(BaseModel):
    """None stands for what was not recorded, which is taken to be unchanged."""

    model_config = ConfigDict(frozen=True)

    estimator: str | None = None  # the model's version
    min_rssi_dbm: int | None = None
    ignore_checksum: str | None = None
    window_seconds: int | None = None
    channels: str | None = None
    data_frames: bool | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        capture, ignored = settings.capture, sorted(set(settings.filter.ignored_prefixes()))
        channels = " ".join(map(str, sorted(set(capture.channels))))
        setup = cls(
            estimator=model_in_use(settings).version,
            min_rssi_dbm=settings.filter.min_rssi_dbm,
            # It is too short to give an address away.
            ignore_checksum=sha256(" ".join(map(bytes.hex, ignored)).encode()).hexdigest()[:4],
            window_seconds=settings.window.length_seconds,
            channels=channels + (" and the access points'" if capture.follow_access_points else ""),
            data_frames=capture.data_frames,
        )
        # A fuser does not know these, which are its sniffers' own.
        unknown = ("ignore_checksum", "channels", "data_frames") if settings.fusion.rooms else ()
        return setup.model_copy(update=dict.fromkeys(unknown))

    def changes_since(self, earlier: "Setup | Calibration") -> list[str]:
        """The names of the settings that keep an earlier count from being compared with one of these."""
        pairs = {name: (getattr(self, field), getattr(earlier, field)) for field, name in _BINDING.items()}
        return [name for name, pair in pairs.items() if None not in pair and pair[0] != pair[1]]

    def for_calibration(self) -> dict[str, object]:
        """The fields that a calibration records."""
        return self.model_dump(include={"estimator", *_BINDING})
