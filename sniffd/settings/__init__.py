"""Every setting, by section. The descriptions become the comments of the example file."""

from collections.abc import Mapping
from typing import Self, get_args

from pydantic import Field

from sniffd.settings.capture import CaptureSettings
from sniffd.settings.counting import Calibration, FilterSettings, ModelSettings, WindowSettings
from sniffd.settings.fusion import FusionSettings
from sniffd.settings.http import HttpSettings
from sniffd.settings.mqtt import HomeAssistantSettings, MqttSettings
from sniffd.settings.notifications import NotificationSettings
from sniffd.settings.public import PublicSettings
from sniffd.settings.room import HistorySettings, RoomSettings
from sniffd.settings.section import Section
from sniffd.settings.state import StateSettings


class Settings(Section):
    room: RoomSettings = Field(default_factory=RoomSettings)
    history: HistorySettings = Field(default_factory=HistorySettings)
    state: StateSettings = Field(default_factory=StateSettings)
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    window: WindowSettings = Field(default_factory=WindowSettings)
    filter: FilterSettings = Field(default_factory=FilterSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    http: HttpSettings = Field(default_factory=HttpSettings)
    public: PublicSettings = Field(default_factory=PublicSettings)
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    home_assistant: HomeAssistantSettings = Field(default_factory=HomeAssistantSettings)
    fusion: FusionSettings = Field(default_factory=FusionSettings)
    notifications: NotificationSettings = Field(default_factory=NotificationSettings)
    calibration: Calibration | None = None

    def changed(self, **sections: Mapping[str, object]) -> Self:
        """A copy with these values, by section. They are not checked."""
        update = {name: getattr(self, name).model_copy(update=values) for name, values in sections.items()}
        return self.model_copy(update=update)


def sections() -> dict[str, type[Section]]:
    return {
        name: (get_args(field.annotation) or (field.annotation,))[0]
        for name, field in Settings.model_fields.items()
    }
