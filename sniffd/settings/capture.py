import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sniffd.core.channels import MHZ_BY_CHANNEL
from sniffd.core.errors import UserError
from sniffd.settings.section import ListOf, Section

_ADDRESS = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}")
_NAME = re.compile(r"[^\s/:\0]{1,15}")


def _check_interface(interface: str) -> str:
    if _ADDRESS.fullmatch(interface.lower()):
        return interface.lower().replace("-", ":")
    if not _NAME.fullmatch(interface):
        raise ValueError("write a name such as wlan1, or an address such as 00:c0:ca:12:34:56")
    return interface


def _check_channel(channel: int) -> int:
    if channel not in MHZ_BY_CHANNEL:
        raise ValueError(f"{channel} is no Wi-Fi channel; write 1 to 14, 36 to 177, or MHz such as 5975")
    return channel


class CaptureSettings(Section):
    """The adapters that listen."""

    interface: ListOf[Annotated[str, AfterValidator(_check_interface)]] = Field(
        (),
        description="The adapter, by its interface's name or its address; or a list of several, which share "
        "the channels out. Without it sniffd takes the only one that has monitor mode and is not in use.",
        examples=["wlan1"],
    )
    manage: bool = Field(
        True, description="false: the interface is in monitor mode already, and sniffd only reads from it."
    )
    channels: ListOf[Annotated[int, AfterValidator(_check_channel)]] = Field(
        (1, 6, 11),
        min_length=1,
        description="The channels to hop over, or one to stay on. 6 GHz reuses the numbers of the other "
        "bands, so write its channels in MHz, such as 5975.",
    )

    data_frames: bool = Field(
        False,
        description="Also count devices that have joined a network, from the headers of their data frames. "
        "The law may treat that differently from probe requests: read docs/privacy.md first.",
    )
    follow_access_points: bool = Field(
        False, description="With data_frames: also hop over the channels of the strongest access points."
    )

    @model_validator(mode="after")
    def _check_following(self) -> Self:
        if self.follow_access_points and not (self.data_frames and self.manage):
            raise ValueError("follow_access_points needs data_frames = true and manage = true")
        return self

    @property
    def wanted(self) -> tuple[str | None, ...]:
        """An entry for each adapter. None stands for one that sniffd picks."""
        return tuple(dict.fromkeys(self.interface)) or (None,)

    @property
    def frequencies_mhz(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(MHZ_BY_CHANNEL[channel] for channel in self.channels))

    def unmanaged_interfaces(self) -> tuple[str, ...]:
        if not self.interface or any(":" in interface for interface in self.interface):
            raise UserError("capture.manage = false needs an interface's name; set capture.interface to it")
        return tuple(dict.fromkeys(self.interface))
