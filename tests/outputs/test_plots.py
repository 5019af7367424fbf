from xml.etree import ElementTree

import pytest

from sniffd.core.errors import UserError
from sniffd.outputs.plots import Series, check_plot_path, estimate_series, plot_over_time, unbroken_runs
from tests.support.frames import START, pcap_bytes
from tests.support.leaks import distinctive_frames
from tests.support.program import sniffd
from tests.support.ticks import make_tick

TICKS = [make_tick(30 * number, number % 9) for number in range(40)]


def words_in(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


def test_replay_prints_its_ticks_and_draws_them_with_head_counts(tmp_path):
    (tmp_path / "room.pcap").write_bytes(pcap_bytes(distinctive_frames()))
    (tmp_path / "counts.csv").write_text("time,people\n2027-01-15 09:01,6\n")
    options = ["--plot", "room.svg", "--counts", "counts.csv", "--timezone", "Europe/Prague"]
    done = sniffd("replay", "room.pcap", *options, cwd=tmp_path)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 6)
    assert {"devices", "head count", "Europe/Prague, from Fri 2027-01-15 09:00"} <= set(
        words_in(tmp_path / "room.svg")
    )


@pytest.mark.parametrize(("name", "magic"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_the_ending_names_the_format_and_one_tick_is_enough(tmp_path, name, magic):
    plot_over_time(tmp_path / name, estimate_series(TICKS[:1]))
    assert (tmp_path / name).read_bytes().startswith(magic)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("minutes", [3.5, 270, 4.5 * 1440])
def test_spans_between_two_units_of_time_are_drawn_without_complaint(tmp_path, minutes):
    ticks = [make_tick(round(60 * minutes * step / 30)) for step in range(31)]
    plot_over_time(tmp_path / "a.svg", estimate_series(ticks))
    assert len(words_in(tmp_path / "a.svg")) > 8


def test_people_are_drawn_only_with_a_calibration():
    assert [line.name for line in estimate_series(TICKS)] == ["devices"]
    assert estimate_series([make_tick(people=8)])[1] == Series("people", [START], [8], ([6], [12]))


def test_a_line_breaks_at_a_gap_or_a_step_back():
    times = [0, 30, 60, 900, 930, 90]
    assert [times[run] for run in unbroken_runs(times)] == [[0, 30, 60], [900, 930], [90]]


def test_days_far_apart_get_a_panel_each_and_names_stay_text(tmp_path):
    ticks = [*TICKS, make_tick(7 * 86_400), make_tick(7 * 86_400 + 30)]
    plot_over_time(path := tmp_path / "a.svg", [estimate_series(ticks)[0]._replace(name="$a_$ <b>")])
    assert {"$a_$ <b>", "UTC, from Fri 2027-01-15 08:00", "UTC, from Fri 2027-01-22 08:00"} <= set(
        words_in(path)
    )


def test_head_counts_from_another_time_are_warned_of(tmp_path, caplog):
    plot_over_time(tmp_path / "a.svg", estimate_series(TICKS), [(START - 7200, 3)])
    assert "--timezone" in caplog.text


def test_without_ticks_nothing_is_written(tmp_path, caplog):
    plot_over_time(tmp_path / "a.png", estimate_series([]))
    assert not (tmp_path / "a.png").exists()
    assert "nothing to draw" in caplog.text


@pytest.mark.parametrize(
    ("name", "cause"), [("a.jpg", "the ending"), ("b/a.png", "no folder"), ("c.png", "cannot write")]
)
def test_a_wrong_path_is_refused_before_the_work(tmp_path, name, cause):
    (tmp_path / "c.png").mkdir()
    with pytest.raises(UserError, match=cause):
        check_plot_path(tmp_path / name)
