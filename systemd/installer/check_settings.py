"""Fails if a settings file does not load.

It runs in the environment of the version to switch to, so it may import only what earlier releases have too.
"""

import sys
from pathlib import Path

from sniffd import Error
from sniffd.settings.loading import load_settings

try:
    for path in sys.argv[1:]:
        load_settings(Path(path))
except Error as error:
    sys.exit(str(error))
