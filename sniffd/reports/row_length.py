"""What a row of a report sums up. It stands alone so that every command can start without numpy."""

from enum import StrEnum


class By(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    WEEKDAY = "weekday"
