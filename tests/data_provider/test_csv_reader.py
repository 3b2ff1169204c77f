from pathlib import Path

import numpy as np
import pytest

from data_provider.csv_reader import read_csv
from data_provider.errors import InputError


def read(content, **options):
    Path("my.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_csv(Path("my.csv"), **options)


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


SPELLINGS = {
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "tabs": lambda f: text(f, sep="\t"),
    "a byte order mark and CRLF": lambda f: "\ufeff" + text(f, lineterminator="\r\n"),
    "spaces after commas": lambda f: text(f).replace(",", ", "),
    "everything quoted": lambda f: text(f, quoting=1),
    "a title": lambda f: "Plant 7 export\n\n" + text(f),
    "a spreadsheet's title": lambda f: "Plant 7,,,\n,,,\n" + text(f),
    "empty rows": lambda f: text(f[:300]) + "\n,,,\n" + text(f[300:], header=False) + ",,,\n\n",
    "empty columns": lambda f: text(f).replace("\n", ",,\n"),
    "commas that end only the rows": lambda f: text(f[:0]) + text(f.assign(x=""), header=False),
    "a saved index": lambda f: text(f, index=True),
    "the time last": lambda f: text(f[["flow", "heat", "load", "when"]]),
    "newest first": lambda f: text(f[::-1]),
    "day first": lambda f: text(f, date_format="%d.%m.%Y %H:%M"),
    "month first, AM and PM": lambda f: text(f, date_format="%m/%d/%Y %I:%M %p"),
    "two-digit years": lambda f: text(f, date_format="%m/%d/%y %H:%M"),
    "two-digit years first": lambda f: text(f, date_format="%y/%m/%d %H:%M"),
    "year, month, day and hour": lambda f: text(
        f.drop(columns="when").assign(Year=2023, Month=3, Day=f.when.dt.day, Hour=f.when.dt.hour)
    ),
    "month names": lambda f: text(f, date_format="%d %b %Y %H:%M"),
    "slashes, unpadded": lambda f: (
        text(f, date_format="%Y/%m/%d %H:%M").replace("/0", "/").replace(" 0", " ")
    ),
    "midnight without a time": lambda f: text(f).replace(" 00:00:00", ""),
    "date and time apart": lambda f: (
        text(f, date_format="%Y-%m-%d;%H:%M", sep="|").replace("when", "day;hour").replace("|", ";")
    ),
    "offsets that change": lambda f: text(
        f.assign(when=f.when.dt.tz_localize("UTC").dt.tz_convert("America/New_York"))
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(frame, spelling):
    table = read(SPELLINGS[spelling](frame))
    assert table.columns == ("flow", "heat", "load")
    np.testing.assert_array_equal(table.stamps, frame.when.to_numpy())
    np.testing.assert_allclose(table.values, frame.drop(columns="when").to_numpy(), rtol=1e-14)


def test_a_file_without_dates_is_a_series_by_row_number():
    table = read("7731,7675\n1.5,2\n3,4\n")
    assert (table.columns, table.stamps) == (("7731", "7675"), None)
    assert table.values.tolist() == [[1.5, 2], [3, 4]]


def test_a_count_of_time_is_left_out_and_a_rising_or_falling_measurement_is_not():
    table = read("time (s),T,time_to_failure,step\n0.0,1,9,5\n0.5,2,8,3\n1.1,3,7,4\n")
    assert table.columns == ("T", "time_to_failure", "step")
    assert table.values[0].tolist() == [1, 9, 5]
    assert table.notes == ("left out, as a count of rows or of time: time (s)",)


@pytest.mark.parametrize("index", ["when", None])
def test_a_saved_series_is_one_channel(frame, index):
    series = (frame.set_index(index).rename_axis(None) if index else frame).flow
    table = read(series.to_csv())
    assert (table.columns, table.stamps is None) == (("flow",), index is None)
    assert table.values[:, 0].tolist() == series.tolist()


def test_a_channel_that_may_be_a_time_is_pointed_out():
    assert "open_time only rises" in read("open_time,a\n10,2\n20,1\n").notes[0]


def test_ranges_are_names():
    assert read("0-4,5-9\n1,2\n").columns == ("0-4", "5-9")


def test_a_falling_count_of_time_means_newest_first():
    assert read(",date,a\n0,20240103,3\n1,20240102,2\n2,20240101,1\n").values.tolist() == [
        [1],
        [2],
        [3],
    ]


def test_a_gap_is_reported(frame):
    assert "varies in 1 place" in read(text(frame.drop(index=[50, 51]))).notes[0]


def test_date_format_settles_day_or_month_first():
    content = "date,a\n01/02/2024,1\n01/03/2024,2\n"
    with pytest.raises(InputError, match="--date_format '%d/%m/%Y' or --date_format '%m/%d/%Y'"):
        read(content)
    assert str(read(content, date_format="%d/%m/%Y").stamps[1]).startswith("2024-03-01")
    assert str(read(content, date_format="%m/%d/%Y").stamps[1]).startswith("2024-01-03")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n\n3,oops\n", "line 4: column 'b' holds 'oops'"),
        ("a,b\n1,2\n3,\n", "line 3: column 'b' is empty"),
        ("a,b\n1,2\nNaN,NaN\n", "line 3: column 'a' holds 'NaN'"),
        ("a,b\n1,inf\n3,4\n", "line 2: column 'b' holds 'inf'"),
        ("a;b\n1,5;2\n2,5;1.234\n", "line 3: column 'b' holds '1.234'"),
        ("a\tb\n1,234\t2\n5,678\t1\n", "line 2: column 'a' holds '1,234'"),
        ("site,a\nnorth,1\nnorth,2\n", "column 'site' holds 'north'"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "not a regular table"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: there are 3 cells, but fewer names"),
        ("temp\n21,76\n20,4\n", "write decimals with a point"),
        ('temp\n1\n""\n3\n', "line 3 is empty"),
        ("a,b\n1,2\n,\n3,4\n", "line 3 is empty"),
        ("a,b\n1.5e-05,1\n2,2\noops,3\n", "line 4: column 'a' holds 'oops'"),
        ("a,b\n1,2\n9.97e36,3\n", "line 3: .* a number below 1e.30"),
        (
            "timestamp,a\n10,1\n30,2\n20,3\n40,3\n",
            "line 4: 20 in column 'timestamp' is out of order",
        ),
        ("date,a\nJan-90,1\nFeb-90,2\n", "--date_format"),
        ("year,month,a\n2020,12,1\n2020,13,1\n", "line 3: year, month make no date"),
        ("a,a\n1,2\n", "repeats the column name a"),
        ("1.5,2.5\n3.5,4.5\n", "no header"),
        ("2024-01-01,1\n2024-01-02,2\n", "no header"),
        ("date\n2024-01-01\n2024-01-02\n", "no column of measurements"),
        ("date,a\n2024-01-01,1\n,2\n", "line 3: column 'date' has no date"),
        ("date,a\n2024-01-01,1\n2024-02-31,2\n", "line 3: cannot read '2024-02-31'"),
        ("date,a\n2024-01-01,1\n2024-01-03,2\n2024-01-02,2\n", "line 4: .* out of order"),
        ("date,id,a\n2024-01-01,1,1\n2024-01-01,2,2\n2024-01-02,1,2\n", "a column of its own"),
        ("a,°C\n1,2\n".encode("latin-1"), "not UTF-8"),
        (",".join(f"c{i}" for i in range(20_001)), "the limit is 20,000"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
