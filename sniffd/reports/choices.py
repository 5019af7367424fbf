"""What a report's row sums up, and how it is written. Here, every command can start without numpy."""

from enum import StrEnum


class By(StrEnum):
    QUARTER = "quarter"
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    WEEKDAY = "weekday"

    @property
    def seconds(self) -> int | None:
        """Of a row that is shorter than a day."""
        return {By.QUARTER: 900, By.HOUR: 3600}.get(self)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    HTML = "html"
