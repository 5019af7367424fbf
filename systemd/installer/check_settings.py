"""Fails if a settings file does not load. It runs in any version's environment, back to 0.1.0's."""

import sys
from pathlib import Path

from sniffd.errors import UserError
from sniffd.settings.loading import load_settings

try:
    for path in sys.argv[1:]:
        load_settings(Path(path))
except UserError as error:
    sys.exit(str(error))
