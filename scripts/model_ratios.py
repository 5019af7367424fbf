"""Notes in the shipped model how its counts compare with an earlier commit's, to carry calibrations over.

Each commit counts with its own code, since a change to the features leaves the earlier model unreadable.

python scripts/model_ratios.py COMMIT CAPTURE...
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sniffd.counting.model import SHIPPED_MODEL, model_text, shipped_model

ROOT = Path(__file__).parents[1]
WINDOWS_APART = {"SNIFFD_WINDOW_INTERVAL_SECONDS": "300"}


def devices_in_all(source, captures):
    command = [sys.executable, "-m", "sniffd", "replay", *captures, "--format", "jsonl", "--workers", "1"]
    ticks = subprocess.check_output(command, cwd=source, env=os.environ | WINDOWS_APART)
    return sum(json.loads(line)["devices"] for line in ticks.splitlines())


def main(commit, *captures):
    captures = [Path(capture).resolve() for capture in captures]
    with tempfile.TemporaryDirectory() as source:
        archive = subprocess.check_output(["git", "archive", commit, "sniffd"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        earlier = json.loads(next(Path(source).rglob("model.json")).read_text())
        ratio = devices_in_all(ROOT, captures) / devices_in_all(source, captures)
    SHIPPED_MODEL.write_text(model_text(shipped_model().after(earlier["version"], earlier["ratios"], ratio)))
    print(f"It counts {ratio:.3f} times what the model {earlier['version']} does.")


if __name__ == "__main__":
    main(*sys.argv[1:])
