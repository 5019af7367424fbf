from pathlib import Path

import pytest

from sniffd.cli.commands.calibrate import _how_to_use
from sniffd.settings.state import INSTALLED_HUB, INSTALLED_SENSOR


@pytest.mark.parametrize(
    ("output", "config", "advice"),
    [
        (Path("site.toml"), None, "start sniffd with --config site.toml"),
        (INSTALLED_SENSOR, INSTALLED_SENSOR, "run `sudo systemctl restart sniffd`"),
        (
            Path("site.toml"),
            INSTALLED_HUB,
            f"copy it to {INSTALLED_HUB}, and run `sudo systemctl restart sniffd-fuse`",
        ),
    ],
)
def test_an_installed_site_is_not_told_to_start_from_a_copy(output, config, advice):
    assert _how_to_use(output, config) == advice
