"""The one error that reaches the user."""

from collections.abc import Mapping
from typing import Self


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix, in a line or two."""


class SettingsError(UserError):
    """It also has a message for each setting at fault, which a page shows beside the field."""

    def __init__(self, message: str, by_setting: Mapping[str, str]) -> None:
        super().__init__(message)
        self.by_setting = by_setting

    @classmethod
    def of(cls, by_setting: Mapping[str, str]) -> Self:
        return cls("; ".join(f"{name}: {message}" for name, message in by_setting.items()), by_setting)


class ConflictError(UserError):
    """What was asked is well put, but cannot be done as things stand."""


class HistoryError(UserError):
    """A history's file cannot be used."""


class DamageError(HistoryError):
    """A history's file is damaged."""
