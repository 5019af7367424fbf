"""Rewrites every file that is made from the code. Run it as `make generate`."""

from pathlib import Path

from scripts.dashboard import dashboard_json
from scripts.reference import reference
from sniffd.settings.example import example_settings

GENERATED = {
    "docs/reference.md": reference,
    "config/sniffd.example.toml": example_settings,
    "config/grafana/sniffd.json": dashboard_json,
}

if __name__ == "__main__":
    for name, make in GENERATED.items():
        (Path(__file__).parents[1] / name).write_text(make())
