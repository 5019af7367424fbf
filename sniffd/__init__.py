"""Counts the devices and people in a room from the Wi-Fi frames in the air. See docs/usage.md.

Only the names in `__all__` are public. Every module is internal.
"""

import logging

from sniffd.api import calibrate, count, count_frames, report
from sniffd.core.errors import UserError as Error
from sniffd.core.tick import Tick
from sniffd.core.version import __version__ as __version__

__all__ = ["Error", "Tick", "calibrate", "count", "count_frames", "report"]

# Without a handler, Python would print the warnings of a program that has not set up logging.
logging.getLogger(__name__).addHandler(logging.NullHandler())
