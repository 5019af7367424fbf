"""What the daemon and the doctor need of an adapter."""

import math
from collections.abc import Sequence

from sniffd.capture.frames.records import Frame
from sniffd.capture.radio.faults import RadioError, explain
from sniffd.capture.radio.remedies import Remedy
from sniffd.capture.radio.survey import Survey


class Radio:
    """As it stands, it changes nothing, for `manage = false`. ManagedRadio overrides every method."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.survey: Survey | None = None  # it is given the beacons

    def open(self) -> None:
        """Sets the adapter up; `name` is then the interface to read from."""

    def maintain(self, frames: Sequence[Frame], hearing: bool) -> float:
        """Call after each read, with its frames. Returns the seconds until the next call is due."""
        return math.inf

    def revive(self) -> Remedy | None:
        """Call while the adapter is deaf. After a remedy that `needs_reopening`, call `close` and `open`."""
        return None

    def explain(self, error: OSError) -> RadioError:
        return explain(error, self.name)

    def close(self) -> None:
        """Ends what `open` began. The adapter stays in monitor mode."""

    def restore(self) -> None:
        """Puts the adapter back as it was found."""
