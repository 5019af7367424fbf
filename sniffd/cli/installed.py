"""Which settings a command means when it is run on an installed machine."""

from pathlib import Path
from typing import Annotated

import typer

from sniffd.core.errors import UserError
from sniffd.settings.state import INSTALLED_HUB, INSTALLED_SENSOR

Hub = Annotated[bool, typer.Option("--hub", help="For the hub, on a machine that is a sensor too.")]


def installed_config(config: Path | None, hub: bool) -> Path | None:
    """`config` if it is given. Else the sensor's, or the hub's where the machine has only those."""
    if config:
        return config
    if hub and not INSTALLED_HUB.exists():
        raise UserError("no hub is installed here; run `sudo systemd/install --hub`, or pass --config")
    return next((path for path in [INSTALLED_SENSOR] * (not hub) + [INSTALLED_HUB] if path.exists()), None)
