"""Head counts in the wrong time zone, in made-up rooms whose classes last one to three hours."""

from datetime import UTC, datetime

import numpy as np
import pytest

from sniffd.calibration.head_counts import HeadCount, Sheet
from sniffd.calibration.zone_check import check_zone
from sniffd.core.errors import UserError
from tests.support.frames import START
from tests.support.history import stored_tick, write_history
from tests.support.observations import heard
from tests.support.program import assert_refused, sniffd


def room(seed, counts, late_seconds=0):
    rng = np.random.default_rng(seed)
    people = np.repeat(rng.integers(0, 25, 60), rng.integers(12, 36, 60))
    devices = {START + 300 * at: heard(float(rng.poisson(2 * n + 3))) for at, n in enumerate(people)}
    chosen = sorted(rng.choice(len(people), counts, replace=False).tolist())
    typed = [HeadCount(START + 300 * at + late_seconds, int(people[at])) for at in chosen]
    return Sheet(typed, typed, "UTC"), devices


@pytest.mark.parametrize(("hours", "zone"), [(1, r"\+1"), (-1, "-1"), (5.5, r"\+5.5"), (-8, "-8")])
def test_the_zone_is_suggested(hours, zone):
    with pytest.raises(UserError, match=rf"seems to be UTC{zone}, not UTC\+0"):
        check_zone(*room(0, 40, hours * 3600))


@pytest.mark.parametrize("counts", [10, 20, 100])
def test_the_right_zone_is_not_doubted(counts):
    assert not any(check_zone(*room(seed, counts)) for seed in range(20))


@pytest.mark.parametrize("offset", ["", "Z", "+00:00"])
def test_a_sheet_that_is_an_hour_off_is_refused_only_if_its_times_give_no_zone(tmp_path, offset):
    (counts, *_), counted = room(0, 40, 3600)
    ticks = [stored_tick(time, each.devices_above[-75], 300) for time, each in counted.items()]
    rows = (
        f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M}{offset},{people}\n" for time, people in counts
    )
    (sheet := tmp_path / "counts.csv").write_text("".join(rows))
    path, output = write_history(tmp_path / "room.db", ticks), tmp_path / "site.toml"
    done = sniffd("calibrate", "--history", path, "--counts", sheet, "--output", output)
    if not offset:
        assert_refused(done, "1 h earlier", "--timezone")
    assert (output.exists(), "zone" in done.stderr) == (bool(offset), not offset)
