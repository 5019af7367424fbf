"""The one error that reaches the user."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix, in a line or two."""


class HistoryError(UserError):
    """A history's file cannot be used."""


class DamageError(HistoryError):
    """A history's file is damaged."""
