"""Keeps a room's fixed equipment in its history, as one record with a format of its own."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from sniffd.counting.background.profiles import MAX_PROFILES, Background, Profile
from sniffd.history.file import History, open_history

log = logging.getLogger(__name__)

_RECORD = "background"
_MAX_KNOWN_HOURS = 96  # more would not keep it any longer


class _Device(BaseModel, allow_inf_nan=False):
    """The figures are rounded, so that the record seldom changes and gives no time of day away."""

    kind: int = Field(ge=0, le=2**32)
    local: bool
    joined: bool
    dbm: int | None = Field(ge=-128, le=127)
    addresses_per_hour: int = Field(ge=0, le=10**9)
    taught: bool
    known_hours: int = Field(ge=0, le=_MAX_KNOWN_HOURS)
    missed_hours: int = Field(ge=0, le=10**6)

    @classmethod
    def of(cls, profile: Profile) -> Self:
        return cls(
            kind=profile.kind,
            local=profile.local,
            joined=profile.joined,
            dbm=None if math.isnan(profile.dbm) else round(profile.dbm),
            addresses_per_hour=math.ceil(profile.addresses_per_hour),
            taught=profile.taught,
            known_hours=min(int(profile.known_seconds // 3600), _MAX_KNOWN_HOURS),
            missed_hours=int(profile.missed_seconds // 3600),
        )

    def profile(self) -> Profile:
        dbm = math.nan if self.dbm is None else self.dbm
        seconds = 3600 * self.known_hours, 3600 * self.missed_hours
        return Profile(
            self.kind, self.local, self.joined, dbm, self.addresses_per_hour, self.taught, *seconds
        )


class _Record(BaseModel):
    format_version: Literal[1] = 1
    equipment: list[_Device] = Field(max_length=MAX_PROFILES)


class StoredBackground:
    """Nothing is written before the record has been read, nor over one that cannot be."""

    def __init__(self, background: Background) -> None:
        self.background = background
        self._read = self._writable = False

    def load(self, history: History) -> None:
        """Only the first call does anything."""
        if self._read:
            return
        stored = history.records().get(_RECORD, {"equipment": []})
        self._read = True
        try:
            record = _Record.model_validate(stored)
        except ValidationError:
            log.warning("the history's fixed equipment cannot be read, and is left as it is; upgrade sniffd")
            return
        with self.background.lock:
            for device in record.equipment:
                self.background.add(device.profile())
        self._writable = True

    def save(self, history: History) -> None:
        self.load(history)
        with self.background.lock:
            record = _Record(equipment=[*map(_Device.of, self.background.profiles)])
        if self._writable and (record.equipment or _RECORD in history.records()):
            history.put_records({_RECORD: record.model_dump()})


@contextmanager
def remembering(path: Path) -> Iterator[Background]:
    """For a replay, which starts with what the file knows and leaves what it learned. Raises HistoryError."""
    stored = StoredBackground(Background())
    with open_history(path) as history:
        stored.load(history)
    try:
        yield stored.background
    finally:
        with open_history(path, write=True) as history:
            stored.save(history)
