"""Fails if a settings file does not load. It runs in the environment of the version to switch to."""

import sys
from pathlib import Path

from sniffd.core.errors import UserError
from sniffd.settings.loading import load_settings

try:
    for path in sys.argv[1:]:
        load_settings(Path(path))
except UserError as error:
    sys.exit(str(error))
