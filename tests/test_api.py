"""The Python interface, and the examples in its page."""

import json
import re
import subprocess
import sys
from dataclasses import asdict, fields

import pandas as pd
import pytest

import sniffd
from sniffd.capture.files import read_capture
from tests.support.frames import START, dot11, pcap_bytes, probe_frame
from tests.support.program import FIXTURES, ROOT, replay_ticks

CROWD = FIXTURES / "crowd.pcap.gz"
PAGE = (ROOT / "docs" / "usage.md").read_text()


def python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def ticks():
    return list(sniffd.count(CROWD))


@pytest.mark.parametrize("example", re.findall(r"(?s)```python\n(.*?)```", PAGE), ids=lambda code: code[-30:])
def test_each_example_runs(example):
    done = python(example)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout


def test_the_public_names_are_those_of_the_page():
    assert sorted(re.findall(r"(?m)^\| `sniffd\.(\w+)", PAGE)) == sniffd.__all__


def test_the_import_loads_no_large_library():
    loaded = python("import sys, sniffd; print(*sys.modules)").stdout.split()
    assert "sniffd.api" in loaded
    assert not {"numpy", "pydantic", "typer", "scapy"} & set(loaded)


def test_the_ticks_are_those_of_the_command(ticks):
    assert json.loads(json.dumps([asdict(tick) for tick in ticks])) == replay_ticks(CROWD)


def test_ticks_make_a_table(ticks):
    table = pd.DataFrame(ticks)
    assert list(table) == [field.name for field in fields(sniffd.Tick)]
    assert list(table["devices"]) == [tick.devices for tick in ticks]


def test_own_frames_count_as_their_capture(ticks):
    frames = ((frame.time, bytearray(frame.data)) for frame in read_capture(CROWD))
    assert list(sniffd.count_frames(frames)) == ticks


def test_an_endless_source_of_bare_frames_is_read_as_needed():
    frames = ((START + second, dot11()) for second in range(1, 10**9))
    assert next(sniffd.count_frames(frames, link_type=105)).probes_total == 30


def test_settings_come_from_a_file_or_a_mapping(tmp_path, ticks):
    (tmp_path / "site.toml").write_text("[window]\ninterval_seconds = 300\n")
    forms = (tmp_path / "site.toml", {"window.interval_seconds": 300}, {"window": {"interval_seconds": 300}})
    first, *others = (list(sniffd.count(CROWD, settings=form)) for form in forms)
    assert others == [first, first]
    assert len(first) < len(ticks) / 5


def test_a_time_offset_moves_the_ticks(ticks):
    moved = sniffd.count(sniffers={"door": [CROWD]}, time_offset={"door": -3600})
    assert [(tick.time + 3600, tick.addresses) for tick in moved] == [(t.time, t.addresses) for t in ticks]


def test_nothing_is_printed_even_of_a_cut_file(tmp_path):
    (cut := tmp_path / "cut.pcap").write_bytes(pcap_bytes([probe_frame(1), probe_frame(2)])[:-9])
    done = python(f"import sniffd; assert list(sniffd.count('{cut}'))")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ((), {}, "name the captures"),
        (("absent.pcap",), {}, "absent.pcap: No such file"),
        (([CROWD],), {}, r"count\(\*files\)"),
        ((FIXTURES / "crowd.csv",), {}, "CSV export"),
        ((), {"sniffers": [CROWD]}, "name the captures"),
        ((), {"sniffers": {"door": []}}, "has no captures"),
        ((CROWD,), {"settings": "absent.toml"}, "absent.toml"),
        ((CROWD,), {"settings": {"filter.min_rssi": -70}}, "min_rssi_dbm"),
        ((CROWD,), {"time_offset": "2h"}, "in seconds"),
        ((CROWD,), {"time_offset": -1e10}, "outside the years"),
        ((CROWD,), {"workers": 0}, "from 1 to"),
    ],
)
def test_bad_arguments_raise_at_the_call(files, options, words):
    with pytest.raises(sniffd.Error, match=words):
        sniffd.count(*files, **options)


@pytest.mark.parametrize(
    ("frame", "words"),
    [(dot11(), "a pair"), ((START, "text"), "as bytes"), ((START * 1000, dot11()), "Unix seconds")],
)
def test_bad_frames_raise_the_same_error(frame, words):
    with pytest.raises(sniffd.Error, match=words):
        list(sniffd.count_frames([frame]))


def test_so_does_what_holds_no_frames():
    with pytest.raises(sniffd.Error, match="give pairs"):
        sniffd.count_frames(None)
