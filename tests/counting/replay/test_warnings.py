"""Each fault gives the clean count or its own warning, and a clean capture gives none."""

import random

import pytest

from sniffd.capture.frames.decode import decode
from sniffd.capture.frames.records import Frame
from sniffd.core.reasons import MAX_TESTED_DEVICES
from sniffd.counting.replay.ticks import replay
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.research.simulation.synthetic_phones import CHANNELS_MHZ
from sniffd.settings import Settings
from tests.support.frames import BODY, START, pcap_bytes, probe_frame, with_fcs
from tests.support.program import replay_ticks, sniffd

SIGNAL_AT, HEADER_BYTES = 12, 14  # in the simulator's radiotap header
DOOR, DESK = steady_crowd(30, START, 1500, sensors=2)


def settled(*sniffers, **settings):
    """The ticks whose windows are full."""
    ticks = replay(sniffers, Settings.model_validate(settings))
    return [tick for tick in ticks if START + 330 <= tick.time < START + 1500]


def warnings(*sniffers, **settings):
    return {" ".join(tick.warnings) for tick in settled(*sniffers, **settings)}


def devices(*sniffers):
    return [tick.devices for tick in settled(*sniffers)]


def with_signal(frame, dbm):
    return frame._replace(data=frame.data[:SIGNAL_AT] + bytes([dbm % 256]) + frame.data[SIGNAL_AT + 1 :])


def later(frames, seconds):
    return [frame._replace(time=frame.time + seconds) for frame in frames]


def test_a_clean_capture_has_none_after_its_first_window():
    assert warnings([DOOR]) == warnings([DOOR], [DESK]) == {""}
    assert next(replay([[DOOR]], Settings())).warnings == ["partial_window"]


@pytest.mark.parametrize(("of_ten", "expected"), [(1, ""), (4, "frames_damaged"), (8, "frames_unreadable")])
def test_unreadable_frames(of_ten, expected):
    frames = [
        frame._replace(data=frame.data[:30]) if n % 10 < of_ten else frame for n, frame in enumerate(DOOR)
    ]
    assert warnings([frames]) == {expected}


def test_a_capture_with_no_readable_frame_still_has_ticks_to_say_so():
    assert warnings([[frame._replace(data=frame.data[:30]) for frame in DOOR]]) == {"frames_unreadable"}


def test_the_warning_ends_with_the_fault():
    frames = [frame._replace(data=b"") if frame.time < START + 600 else frame for frame in DOOR]
    assert {tick.time >= START + 900 for tick in settled([frames]) if tick.warnings} == {False}


def test_a_short_snap_length():
    frames = [frame._replace(data=frame.data[:48], snapped=True) for frame in DOOR]
    assert warnings([frames]) == {"frames_cut_short"}


@pytest.mark.parametrize("length", [64, 112])
@pytest.mark.parametrize("fcs", [False, True])
def test_frames_that_were_cut_and_stored_as_whole_count_like_those_marked_as_cut(length, fcs):
    marked = []
    for frame in DOOR:
        header, body = frame.data[:HEADER_BYTES], frame.data[HEADER_BYTES:]
        body = with_fcs(body) if fcs else body
        marked.append(frame._replace(data=header + body[:length], snapped=len(body) > length))
    unmarked = [frame._replace(snapped=False) for frame in marked]
    assert warnings([unmarked]) - {""} == {"frames_cut_short"}
    assert devices([unmarked]) == pytest.approx(devices([marked]), rel=0.01)


@pytest.mark.parametrize("dbm", [-96, -30])
def test_a_stuck_signal_is_no_reading(dbm):
    stuck, unread = ([with_signal(frame, level) for frame in DOOR] for level in (dbm, 0))
    assert warnings([stuck]) == {"signal_stuck"}
    assert devices([stuck]) == pytest.approx(devices([unread]), rel=0.02)
    assert min(devices([stuck])) > 15


def test_a_talkative_device_that_stands_still_is_no_stuck_signal():
    talker = [probe_frame(2 * scan + 1, scan, -60) for scan in range(300)]
    others = [probe_frame(20 * n + 0.3, 1000 + n, -60, BODY + bytes([200 + n % 2, 0])) for n in range(30)]
    passers = [probe_frame(45 * n + 0.6, 2000 + n, -70 + n, BODY + bytes([210 + n, 0])) for n in range(13)]
    assert warnings([sorted(talker + others + passers)]) == {""}


def test_a_signal_that_sticks_later_and_not_quite_always_is_noticed_at_once():
    frames = [
        with_signal(frame, -96) if frame.time > START + 600 and n % 250 else frame
        for n, frame in enumerate(DOOR)
    ]
    ticks = [tick for tick in settled([frames]) if tick.time > START + 630]
    assert all(tick.warnings == ["signal_stuck"] and tick.devices > 15 for tick in ticks)


def test_one_device_that_keeps_its_signal_is_no_fault():
    frames = [probe_frame(second, rssi=-90) for second in range(0, 1500, 5)]
    assert (warnings([frames]), set(devices([frames]))) == ({""}, {0})


def test_no_signal_matters_only_where_a_limit_is_claimed():
    bare = [Frame(frame.time, 105, frame.data[HEADER_BYTES:]) for frame in DOOR]
    assert warnings([bare]) == {"no_signal"}
    assert warnings([bare], filter={"min_rssi_dbm": -128}) == {""}


def test_0_dbm_on_some_frames_lets_no_outsider_in():
    rng, frames = random.Random(0), []
    for phone, dbm in enumerate([-50, -88, -86, -90, -87, -89]):
        body = BODY[:10] + bytes([16 * phone]) + BODY[11:]
        for second in range(phone, 1500, 20):
            level = 0 if rng.random() < 0.3 else dbm + rng.randint(-2, 2)
            frames.append(probe_frame(second, rng.getrandbits(32), level, body))
    assert warnings([sorted(frames)]) == {""}
    counts = devices([sorted(frames)])
    assert len(counts) == 39 and 0.75 <= min(counts) <= max(counts) <= 1.25


def test_two_sniffers_given_as_one():
    assert warnings([DOOR, later(DESK, 0.3)]) == {"mixed_sniffers"}


def test_one_sniffer_with_a_file_for_each_channel_is_no_fault():
    files = ([frame for frame in DOOR if decode(frame).frequency_mhz == mhz] for mhz in CHANNELS_MHZ)
    assert warnings([*files]) == {""}


@pytest.mark.parametrize("seconds", [-120, -600])
def test_clocks_that_were_not_corrected(seconds):
    ticks = [tick for tick in settled([DOOR], [later(DESK, seconds)]) if tick.time <= START + 900]
    assert {" ".join(tick.warnings) for tick in ticks} == {"sniffers_disagree"}


@pytest.mark.parametrize("seconds", [120, -600, 86_400])
def test_the_command_corrects_a_sniffers_clock(tmp_path, seconds):
    (tmp_path / "door.pcap").write_bytes(pcap_bytes(DOOR))
    (tmp_path / "desk.pcap").write_bytes(pcap_bytes(later(DESK, seconds)))
    ticks = replay_ticks(*(f"--sniffer={name}={tmp_path / name}.pcap" for name in ("door", "desk")))
    assert [tick["devices"] for tick in ticks[10:49]] == pytest.approx(devices([DOOR], [DESK]), abs=0.1)
    assert not any(tick["warnings"] for tick in ticks[10:])


def test_a_sniffer_whose_capture_ends_early():
    ticks = settled([DOOR], [[frame for frame in DESK if frame.time < START + 600]])
    assert [tick.time - START for tick in ticks if tick.warnings == ["radio_missing"]] == [
        *range(900, 1500, 30)
    ]


def test_more_devices_than_were_tested():
    def last(count):
        frames = [
            probe_frame(second + n / count, n, -40 - n % 20) for second in (1, 299) for n in range(count)
        ]
        return [*replay([[frames]], Settings())][-1].warnings

    assert (last(MAX_TESTED_DEVICES), last(MAX_TESTED_DEVICES + 1)) == ([], ["large_crowd"])


def test_every_format_of_a_replay_shows_a_gap_and_one_summary_follows(tmp_path):
    early = [frame for frame in DOOR if frame.time < START + 400]
    for name, frames in (("early", early), ("late", later(early, 1200))):
        (tmp_path / f"{name}.pcap").write_bytes(pcap_bytes(frames))
    table, csv, metrics = (
        sniffd("replay", "early.pcap", "late.pcap", "--format", format, cwd=tmp_path)
        for format in ("table", "csv", "openmetrics")
    )
    assert table.stdout.splitlines()[30].split()[2:5] == ["-", "-", "-"]
    assert csv.stdout.splitlines()[30].endswith(",not_listening")
    in_gap = {
        line.split()[0].split("{")[0]
        for line in metrics.stdout.splitlines()
        if line.endswith(f" {START + 900}")
    }
    assert in_gap == {"sniffd_capture_up", "sniffd_estimate_warning", "sniffd_probe_requests_total"}
    assert table.stderr.count("not_listening, in 26 of 54 ticks: nothing was listening") == 1
