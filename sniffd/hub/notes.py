"""Beside its bursts, a sensor sends its hub a note every few seconds, and the hub replies. Both are JSON."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from sniffd.hub.messages import seal_message, unseal_message
from sniffd.hub.roster import Description

NOTE_SECONDS = 5
MAX_WANTED = 100  # so many past counts fit in one message

_Devices = Annotated[float, Field(ge=0, le=100_000)]
_ByLimit = Annotated[dict[Annotated[int, Field(ge=-128, le=0)], _Devices], Field(max_length=16)]
_Time = Annotated[int, Field(ge=0, le=1 << 40)]
_Key = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class PastCount(BaseModel):
    """The fields of a sensor's stored tick from which the hub can make one of its own."""

    devices: _Devices
    devices_low: _Devices
    devices_high: _Devices
    fixed_devices: _Devices
    occupied: bool | None
    devices_above: _ByLimit
    probing_above: _ByLimit
    joined_above: _ByLimit
    warnings: list[str]


class Past(BaseModel):
    until: _Time  # the last of the times that were wanted
    counts: dict[_Time, PastCount]  # for those at which it had one
    resumes: _Time | None  # its first count after `until`


class Note(BaseModel):
    time: float  # an old note is ignored, so a recorded one cannot be used again
    description: Description
    past: Past | None = None
    leaving: bool = False


class Reply(BaseModel):
    token_keys: dict[int, _Key] = Field(repr=False)  # the room's, by day
    wanted: list[_Time] = Field([], max_length=MAX_WANTED)  # times at which the hub has no count


Content = TypeVar("Content", Note, Reply)


def note_topic(room: str, sensor: str) -> str:
    return f"sniffd/roster/{room}/{sensor}"


def reply_topic(room: str, sensor: str) -> str:
    return f"sniffd/replies/{room}/{sensor}"


def seal_json(content: Note | Reply, topic: str, secret: bytes) -> bytes:
    return seal_message(content.model_dump_json().encode(), topic, secret)


def open_json(kind: type[Content], message: bytes, topic: str, secret: bytes) -> Content | None:
    try:
        return kind.model_validate_json(unseal_message(message, topic, secret))
    except ValueError:
        return None
