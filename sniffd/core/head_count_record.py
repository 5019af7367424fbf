"""How a room's count of people has compared with head counts that it had not seen."""

from typing import NamedTuple

_FEWEST_TO_JUDGE = 5
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Record(NamedTuple):
    head_counts: int  # the latest ones, each compared with what sniffd said without it
    mean_error: float  # in people
    in_range: int

    @property
    def drifted(self) -> bool:
        """Whether the record has gone bad. Four in five head counts should be in range."""
        return self.head_counts >= _FEWEST_TO_JUDGE and self.in_range < self.head_counts / 2

    @property
    def text(self) -> str:
        if self.head_counts == 1:
            where = "in" if self.in_range else "out of"
            return f"The last head count: off by {self.mean_error:.1f}, {where} range."
        number = dict(enumerate(_NUMBERS, 2)).get(self.head_counts, self.head_counts)
        return (
            f"The last {number} head counts: off by {self.mean_error:.1f} on average, "
            f"{self.in_range} in range."
        )
