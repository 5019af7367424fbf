"""Calibrations with devices that have joined a network, and with fixed equipment. The rooms are made up."""

import logging

import pytest

from sniffd.calibration.carry_over import _log_once, calibration_of
from sniffd.calibration.head_counts import HeadCount, Sheet
from sniffd.calibration.sheet_fit import calibration_from, evidence_from_ticks
from sniffd.counting.replay.ticks import replay
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from tests.support.frames import START, data_frame, probe_frame
from tests.support.program import STORED

HOURS, PRINTERS = 30, 8
WINDOW = {"interval_seconds": 300, "steady": False}


def people_at(hour):
    return (0, 8, 3, 0, 12, 5)[hour % 6]


@pytest.fixture(scope="module")
def office():
    """Each person has a device for an hour, and the printers never leave."""
    frames = []
    for second in range(0, HOURS * 3600, 140):
        hour = second // 3600
        devices = [*range(PRINTERS), *(100 * hour + 100 + n for n in range(people_at(hour)))]
        frames += [
            probe_frame(second + n / 50, bytes(2) + device.to_bytes(4), -45 - device % 20)
            for n, device in enumerate(devices)
        ]
    return frames


def at_half_past(ticks, hours):
    by_time = {tick.time: tick for tick in ticks}
    return [by_time[START + 3600 * hour + 1800] for hour in hours]


@pytest.mark.parametrize("hours", [range(17), range(19, HOURS)], ids=["before learning", "after learning"])
def test_people_are_right_before_and_after_equipment_is_learned(office, hours):
    counts = [
        HeadCount(START + 3600 * hour + 60 * minute, people_at(hour))
        for hour in hours
        for minute in (15, 30, 45)
    ]
    settings = Settings.model_validate({"window": WINDOW})
    evidence = evidence_from_ticks(replay([[office]], settings), Sheet(counts, [], None), settings)
    ticks = at_half_past(
        replay([[office]], settings, calibration=calibration_from(evidence)[0]), range(HOURS)
    )
    assert (ticks[0].fixed_devices, ticks[-1].fixed_devices) == (0, PRINTERS)
    assert [tick.people for tick in ticks] == pytest.approx([*map(people_at, range(HOURS))], abs=1)


def last_tick(stored, data_frames):
    settings = load_settings(STORED / stored, {"capture.data_frames": data_frames})
    frames = [probe_frame(second, bytes(5) + bytes([n])) for second in (1, 299) for n in range(16)]
    frames += [data_frame(second, n) for second in (2, 298) for n in range(4)]
    return [*replay([[sorted(frames)]], settings, calibration=calibration_of(settings))][-1]


def test_format_1_goes_on_mapping_probe_requests_alone_and_says_once_that_it_is_old(caplog):
    _log_once.cache_clear()
    with caplog.at_level(logging.INFO):
        on, off = (last_tick("calibration-v1.toml", data_frames) for data_frames in (True, False))
    assert (on.devices, on.people, off.devices, off.people) == (20, 8, 16, 8)
    assert caplog.text.count("made with another model") == 1


def test_format_2_maps_both_counts_and_warns_if_one_is_missing():
    on, off = (last_tick("calibration-v2.toml", data_frames) for data_frames in (True, False))
    assert (on.people, on.warnings, off.people, off.warnings) == (9, [], 8, ["joined_missing"])
