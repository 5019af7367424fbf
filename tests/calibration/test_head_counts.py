"""Head counts, as people type them and spreadsheets save them."""

import csv
import logging
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sniffd.calibration.head_counts import MAX_FILE_BYTES, read_head_counts, read_sheet
from sniffd.calibration.typed_times import parse_time
from sniffd.core.errors import UserError
from tests.support.program import FIXTURES, ROOT, assert_refused, sniffd

MORNING = datetime(2025, 3, 13, 8, 30, tzinfo=UTC).timestamp()  # 09:30 in Prague
TWO_COUNTS = [(MORNING, 12), (MORNING + 6 * 3600, 0)]


@pytest.fixture
def read(tmp_path):
    def read(content, timezone="Europe/Prague"):
        path = tmp_path / "counts.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_head_counts(path, timezone=timezone)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "time,people\n2025-03-13 09:30,12\n2025-03-13 15:30,0\n",
        "\ufeffTime;People\r\n13.03.2025 09:30;12,0\r\n13.03.2025 15:30;0,0\r\n",
        "TIME\tPEOPLE\r2025-03-13 15:30\t0\r2025-03-13 09:30\t12",
        "sep=;\ntime;people\n2025-03-13 09:30;12\n;\n\n2025-03-13 15:30;0\n",
        "People in the lab over time,\n\ntime,people\n2025-03-13 09:30,12\n2025-03-13 15:30,0\nTotal,12\n",
        "Notes,Head count,Date,Time\nexam,12,2025-03-13,9:30\n,0,,15:30\n",
        '"time", "people"\n"2025-03-13 09:30", " 12 people"\n# lunch\n"2025-03-13 15:30", "0"\n',
        "2025-03-13 09:30,12\n2025-03-13 15:30,0\n",
        "time,people\n2025-03-13 09:30,12\n2025-03-13 09:30,12\n2025-03-13 15:30,0\n2025-03-13 16:00,\n",
    ],
)
def test_layouts_give_the_same_counts(read, text):
    assert read(text) == TWO_COUNTS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,hour,min,Nb_People", "2025-03-13,{hour},30,{people}"),
        ("Date;Hour;Minute;NbPeople", "13/03/2025;{hour:02};30;{people}"),
        ("date,hour,min,people", "2025-03-13 00:00:00,{hour}.0,30.0,{people}"),
        ("date,hour,min,people", "45729,{hour},30,{people}"),
        ("date,hour,people", "2025-03-13,{hour}:30,{people}"),
        ("date,hour,weekday,people", "2025-03-13 {hour}:30,{hour},3,{people}"),
        ("datetime,hour,min,people", "2025-03-13 {hour}:30,{hour},30,{people}"),
        ("year,month,day,hour,minute,persons", "2025,3,13,{hour},30,{people}"),
        ("Day,Month,Year,Time,Attendance", "13,March,25,{hour}:30,{people}"),
        ("Day,Date,Time,Time zone,HeadCount", "Thu,2025-03-13,{hour}:30,CET,{people}"),
        ("datetime,occupied,occupied_number", "2025-03-13 {hour}:30,1,{people}"),
        ("timeStamp,numOccupants", "2025-03-13 {hour}:30,{people}"),
        ("time,capacity,Occupancy (%),occupancyCount", "2025-03-13 {hour}:30,20,25,{people}"),
        ("time,device count,occupancy_rate,count", "2025-03-13 {hour}:30,20,0.25,{people}"),
        ("time,count,people,occupancy", "2025-03-13 {hour}:30,20,{people},25"),
        ('"date","light","people"', '"{hour}","2025-03-13 {hour}:30:00",500,{people}'),
        ('"people";"Date";"hour";"min"', '"row {hour}";{people};"2025-03-13";{hour};30'),
        ('"","time","people"', '"{hour}","2025-03-13 {hour}:30",{people}'),
        ("time,people", "2025-03-13 {hour}:30,{people},"),
        ("people,time", "{people},2025-03-13 {hour}:30,7"),
        ("time_utc,people", "2025-03-13 {utc}:30,{people}"),
        ("Date,Time (GMT+1),people", "2025-03-13,{hour}:30,{people}"),
        ("time (UTC),people", "2025-03-13 {hour}:30+01:00,{people}"),
    ],
)
def test_columns_are_found_as_others_name_them(read, header, row):
    rows = (row.format(hour=hour, utc=hour - 1, people=people) for hour, people in ((9, 12), (15, 0)))
    assert read("\n".join([header, *rows])) == TWO_COUNTS


def test_an_hour_without_minutes_is_on_the_hour(read):
    assert read("date,hour,min,max,people\n2025-03-13,9,4,20,12\n") == [(MORNING - 1800, 12)]


@pytest.mark.parametrize(
    "names", [("occupancy", "occupancyCount"), ("Occupancy", "count"), ("persons", "heads")]
)
def test_two_columns_that_could_be_the_count_are_named_and_either_can_be_chosen(read, tmp_path, names):
    with pytest.raises(
        UserError, match=f"line 1: '{names[0]}' and '{names[1]}' could each be the head count"
    ):
        read(f"time,{','.join(names)}\n2025-03-13T08:30Z,25,5\n")
    chosen = [read_head_counts(tmp_path / "counts.csv", column=name.upper()) for name in names]
    assert chosen == [[(MORNING, 25)], [(MORNING, 5)]]


def test_a_column_of_any_name_can_be_chosen(read, tmp_path):
    with pytest.raises(UserError, match="none of the columns 'time', 'Anwesend' is named as a head count"):
        read("time;Anwesend\n2025-03-13T08:30Z;12\n")
    assert read_head_counts(tmp_path / "counts.csv", column="anwesend") == [(MORNING, 12)]
    with pytest.raises(UserError, match="none of the columns 'time', 'Anwesend' is 'present'"):
        read_head_counts(tmp_path / "counts.csv", column="present")


def test_the_command_says_how_to_choose_a_column_and_then_reads_it(tmp_path):
    moment = (FIXTURES / "crowd.csv").read_text().splitlines()[1].split(",")[0]
    (sheet := tmp_path / "counts.csv").write_text(f"time,occupancy,occupancyCount\n{moment},25,5\n")
    command = ("evaluate", FIXTURES / "crowd.pcap.gz", "--counts", sheet, "--each-count", "--format", "csv")
    assert_refused(sniffd(*command), "choose with --counts-column")
    (row,) = csv.DictReader(sniffd(*command, "--counts-column", "occupancyCount").stdout.splitlines())
    assert float(row["people"]) == 5


def test_counts_that_may_be_a_yes_or_no_are_queried(read, caplog):
    read("time,Occupancy\n2025-03-13 09:30,1\n2025-03-13 15:30,0\n")
    assert "no count is above 1" in caplog.text


def test_joined_files_are_read_without_a_warning(read, caplog):
    assert read("time,people\n2025-03-13 09:30,12\ntime,people\n2025-03-13 15:30,0\n") == TWO_COUNTS
    assert not caplog.records


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-03-13T09:30:00",
        "2025-03-13T08:30:00Z",
        "2025-03-13 08:30 UTC",
        "2025-03-13 03:30-05:00",
        "2025-03-13 10:30 UTC+02",
        "2025/3/13 9:30",
        "13/03/2025 09:30",
        "3/13/25 9:30 AM",
        "13. 3. 2025 9.30",
        "Thursday, March 13, 2025 at 9:30 a.m.",
        "13-Mar-2025 09:30:00",
        "45729.3958333",
        "1741854600",
        "1741854600000",
    ],
)
def test_spellings_give_the_same_time(read, spelling):
    assert read(f'time,people\n"{spelling}",12\n') == [(MORNING, 12)]


@pytest.mark.parametrize("date", ["2025-03-04", "04.03.2025"])
def test_iso_and_dotted_dates_have_only_one_order(read, date):
    assert read(f"time,people\n{date} 09:30,12\n") == [(MORNING - 9 * 86400, 12)]


def test_one_clear_date_settles_the_order_of_day_and_month(read):
    counts = read("time,people\n12/03/2025 09:30,3\n13/03/2025 09:30,12\n")
    assert counts == [(MORNING - 86400, 3), (MORNING, 12)]


def test_the_assumed_zone_is_the_machines_and_is_stated(read, monkeypatch, caplog):
    with monkeypatch.context() as patch, caplog.at_level(logging.INFO, "sniffd"):
        patch.setenv("TZ", "EST5")
        time.tzset()
        counts = read("time,people\n2025-03-13 03:30,12\n", timezone=None)
    time.tzset()
    assert counts == [(MORNING, 12)]
    assert "EST, UTC-0500" in caplog.text


def test_a_row_without_a_count_is_reported(read, caplog):
    read("time,people\n2025-03-13 09:30,12\n2025-03-13 10:30,\n")
    assert "leaving out line 3" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01/02/2025 09:30,12", "line 2: .* may be 01 February or 02 January"),
        ("2025-10-26 02:30,12", "line 2: the clocks change"),
        ("2025-03-30 02:30,12", "line 2: the clocks change"),
        ("2025-03-13 09:30,12\n2025-03-13 09:30,13", "line 3: .* two different counts"),
        ("09:30,12", "line 2: '09:30' is no date and time"),
        ("2025-03-13,12", "is no date and time"),
        ("2025-02-30 09:30,12", "is no date and time"),
        ("2025-03-13 09:30,-1", "'-1' is no head count"),
        ("2025-03-13 09:30,1.234", "is no head count"),
        ("2025-03-13 09:30,NaN", "is no head count"),
        ("2025-03-13 09:30,about 12", "is no head count"),
        ("", "holds no head counts"),
    ],
)
def test_unclear_rows_are_refused_with_the_cause(read, rows, message):
    with pytest.raises(UserError, match=message):
        read(f"time,people\n{rows}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("", "start it with the line time,people", id="empty"),
        pytest.param(
            "time,people in,people out\n", "'people in' and 'people out' could each", id="two columns"
        ),
        pytest.param("time,people\n".encode("utf-16"), "save the head counts as CSV UTF-8", id="UTF-16"),
        pytest.param(b"\n" * (MAX_FILE_BYTES + 1), "8 MiB limit", id="oversized"),
    ],
)
def test_unusable_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_an_unknown_zone_is_refused(read):
    with pytest.raises(UserError, match="no such zone"):
        read("time,people\n", timezone="Prague")


@given(st.text("0123456789 -/.:,+TZapm", max_size=30), st.booleans())
def test_any_text_is_a_plausible_moment_or_none(text, day_first):
    moment = parse_time(text, day_first)
    assert moment is None or 1970 <= moment.year < 2200


def test_a_table_of_the_brno_lab_becomes_a_count_a_minute(read, tmp_path):
    rows = [("06:00:00.5", 0.0), ("09:29:59.5", 12.0), ("09:31:30", 0.0), ("20:00:00", 0.0)]
    table = tmp_path / "day.csv"
    table.write_text("datetime;rssi;occupancy\n" + "".join(f"2025-03-13 {at};-60;{n}\n" for at, n in rows))
    counts = read(subprocess.check_output([sys.executable, ROOT / "scripts/brno_head_counts.py", table]))
    assert counts == [(MORNING + 60 * minute, 12 * (minute in (0, 1))) for minute in range(-30, 30)]


def test_the_rows_of_other_rooms_are_named_since_one_may_be_misspelt(tmp_path, caplog):
    rooms = "Hall", "hal", "", "hall"
    rows = (f"2025-03-13T09:3{at}Z,{at + 2},{room}\n" for at, room in enumerate(rooms))
    (path := tmp_path / "counts.csv").write_text("time,people,room\n" + "".join(rows))
    with caplog.at_level("INFO"):
        assert [count.people for count in read_sheet([path], room=["hall"]).counts] == [2, 5]
    assert "leaving out the rows of no room, 'hal'" in caplog.text
