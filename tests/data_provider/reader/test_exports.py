"""Tables in the shapes that statistics offices, markets and loggers export."""

import gzip
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from data_provider.errors import InputError
from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load
from tests.data_provider.reader.files import ahead, read, same, text

HOUR = pd.Timedelta("1h")


def period(f, start, until, end):
    return text(f.assign(when=f.when.dt.strftime(start) + until + (f.when + HOUR).dt.strftime(end)))


def parts(f, **columns):
    return text(f.drop(columns="when").assign(**columns))


GERMAN, ISO = "%d.%m.%Y %H:%M", "%Y-%m-%dT%H:%M"
EXPORTS = {
    "a period": lambda f: period(f, GERMAN, " - ", GERMAN),
    "a period and its zone": lambda f: period(f, GERMAN, " - ", GERMAN + " (CET/CEST)"),
    "a zone at each end": lambda f: period(f, GERMAN + " (CET)", " - ", GERMAN + " (CET)"),
    "a period in words": lambda f: period(f, "%m/%d/%Y %I:%M %p", " to ", "%m/%d/%Y %I:%M %p"),
    "an ISO interval": lambda f: period(f, ISO + "Z", "/", ISO + "Z"),
    "an end without its date": lambda f: period(f, GERMAN, " - ", "%H:%M"),
    "an end like an offset": lambda f: period(f, "%Y-%m-%d %H:%M", "-", "%H:%M"),
    "the day of the year": lambda f: parts(
        f, YEAR=2023, DOY=f.when.dt.day_of_year, HR=f.when.dt.hour
    ),
    "a logger's Julian day": lambda f: parts(
        f, year=2023, day=f.when.dt.day_of_year, hhmm=100 * f.when.dt.hour
    ),
    "HHMMSS": lambda f: parts(
        f, **{"<DATE>": f.when.dt.strftime("%Y%m%d"), "<TIME>": f.when.dt.strftime("%H%M%S")}
    ),
    "HHMMSS after its date": lambda f: text(f, date_format="%Y%m%d %H%M%S"),
    "a source": lambda f: text(f) + "\nSource: the plant, hall B; all rights reserved, 2023\n",
    "a total": lambda f: text(f) + "Total,599000.5,12000.1,-1800\n",
    "totals and remarks": lambda f: (
        text(f) + "Mean,1,2,3\nMax,1,2,3\n,,,\nRows,600,,\nEnd of report,,,\n\n"
    ),
    "a count of rows": lambda f: text(f) + "(600 rows)\n",
    "a total below labels": lambda f: (
        text(f.assign(site="a")[["site", *f]]) + "Grand Total,,1,2,3\n"
    ),
    "a footer in UTF-16": lambda f: (text(f, sep="\t") + "Quelle: Köln\n").encode("utf-16"),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_reads_as_the_clean_file(frame, kind):
    table = read(EXPORTS[kind](frame))
    assert table.columns == ("flow", "heat", "load")
    np.testing.assert_array_equal(table.time.points, frame.when)
    same(table, frame.drop(columns="when"))


@pytest.mark.parametrize("last", ["yesterday,1,2,3", "2023-03-32 00:00,1,2,3", ",1,2,3"])
def test_a_last_row_with_a_bad_date_is_no_footer(frame, last):
    with pytest.raises(InputError, match="line 602"):
        read(text(frame) + last)


def test_a_short_later_file_has_its_times_of_day_spelled_as_training_had():
    when = pd.date_range("2024-01-01", periods=1450, freq="min")
    rows = pd.DataFrame({"date": when.date, "time": when.strftime("%H%M%S"), "a": 0.5})
    assert list(read(text(rows[-10:]), trained=read(text(rows))).time.index()) == list(when[-10:])


def test_an_hours_intervals_are_no_minutes():
    starts = pd.date_range("2024-01-01", periods=480, freq="15min")
    hours = {"Delivery Hour": starts.hour + 1, "Delivery Interval": starts.minute // 15 + 1}
    rows = pd.DataFrame({"Delivery Date": starts.date, **hours, "price": 0.5})
    for table in (read(text(rows)), read(text(rows), time_column=list(rows)[:3])):
        assert list(table.time.index()) == list(starts)
        assert list(read(text(rows[-3:]), trained=table).time.index()) == list(starts[-3:])


@pytest.mark.parametrize(
    ("step", "name", "label"),
    [
        ("MS", "Period", lambda days: (days.year, days.strftime("M%m"))),
        ("QS", "Period", lambda days: (days.year, "Q0" + days.quarter.astype(str))),
        ("W-MON", "WEEK", lambda days: (days.isocalendar().year, days.isocalendar().week)),
        (
            "W-SUN",
            "WEEK",
            lambda days: ((mid := days + 3 * 24 * HOUR).year, (mid.day_of_year + 6) // 7),
        ),
    ],
)
def test_a_year_and_its_numbered_months_quarters_or_weeks_are_one_series(step, name, label):
    days = pd.date_range("2012-01-01", periods=250, freq=step)
    rows = pd.DataFrame(dict(zip(("Year", name), label(days), strict=True)) | {"a": 0.5})
    for table in (read(text(rows)), read(text(rows), time_column=["Year", name])):
        assert table.columns == ("a",) and list(table.time.index()) == list(days)


def test_a_first_row_of_a_date_and_words_is_no_header(frame):
    with pytest.raises(InputError, match="no header"):
        read(text(frame.assign(item="Bread"), header=False))


def test_a_value_below_a_limit_lies_between_zero_and_that_limit():
    same(read("a;b\n<1;< 0,2\n3;0,5\n<1;1\n"), [[0.5, 0.1], [3, 0.5], [0.5, 1]])
    with pytest.raises(InputError, match=r"'>100'.*write that in its place"):
        read("a\n1\n>100\n3\n")


@pytest.fixture
def lines():
    """Five series of 24 steps, one on each line."""
    values = np.random.RandomState(0).gamma(9, 9, (5, 24)).round(1)
    return pd.DataFrame(values, pd.Index([f"Land {name}" for name in "ABCDE"], name="Country"))


MONTHS = pd.date_range("2020-01-01", periods=25, freq="MS")
HEADERS = {
    "years": (range(2000, 2024), 2024),
    "years, newest first": (range(2023, 1999, -1), 2024),
    "the World Bank's years": ([f"{y} [YR{y}]" for y in range(2000, 2024)], 2024),
    "years after a word": ([f"sales_{y}" for y in range(2000, 2024)], 2024),
    "dates": (MONTHS[:24].strftime("%Y-%m-%d"), MONTHS[24]),
    "short dates": (
        pd.date_range("2020-01-22", periods=24).strftime("%m/%d/%y"),
        pd.Timestamp("2020-02-15"),
    ),
    "months in words": (MONTHS[:24].strftime("%b %Y"), MONTHS[24]),
    "months in digits": (MONTHS[:24].strftime("%Y%m"), MONTHS[24]),
    "quarters": (pd.period_range("2010Q1", periods=24, freq="Q").astype(str), pd.Timestamp("2016")),
    "numbered days": ([f"d_{day}" for day in range(1, 25)], 25),
}


@pytest.mark.parametrize("kind", HEADERS)
def test_times_across_the_header_make_each_line_a_series(lines, kind):
    names, following = HEADERS[kind]
    rows = lines.set_axis(names, axis="columns").assign(Code=list("abcde"), Lat=np.arange(5) / 3)
    expected = lines.T[:: -1 if "newest" in kind else 1]
    for table in (read(text(rows, index=True)), load(rows, FileOptions())):
        assert table.columns == tuple(lines.index) and ahead(table, 1) == [following]
        same(table, expected)
    same(read(text(rows[::-1], index=True), trained=table), expected)


@pytest.mark.parametrize("names", [[f"V{n}" for n in range(2, 26)], range(1, 25)])
def test_a_table_that_may_lie_on_its_side_is_asked_about(lines, names):
    content = text(lines.set_axis(names, axis="columns"), index=True)
    with pytest.raises(InputError, match=r"--time_column header.*--time_column none"):
        read(content)
    same(table := read(content, time_column=["header"]), lines.T)
    same(read(content, trained=table), lines.T)
    same(read(content, time_column=["none"]), lines)


@pytest.mark.parametrize(
    "labels",
    [
        {"sku": range(1001, 1006)},
        {"region": list("NNSSS"), "item": list("ababc")},
        {"Name": list("abcde"), "launched": MONTHS[:5]},
    ],
)
def test_only_the_numbered_columns_of_a_table_on_its_side_are_its_times(lines, labels):
    names = range(2000, 2024) if "launched" in labels else [f"W{n}" for n in range(1, 25)]
    content = text(lines.set_axis(names, axis="columns").assign(**labels, price=2.5, Total=900))
    with pytest.raises(InputError, match="--time_column header"):
        read(content)
    same(read(content, time_column=["header"]), lines.T)


@pytest.mark.parametrize("names", [["step1", "step2", "step3"], ["d_1", "d_2", "d_3"]])
def test_numbered_channels_stay_upright_beside_a_label_that_recurs(frame, names):
    rows = frame.drop(columns="when").set_axis(names, axis="columns")
    same(read(text(rows.assign(status=np.where(frame.index % 50, "ok", "check")))), rows)


def test_gauges_named_like_quarters_stay_channels_beside_a_whole_date(frame):
    days = pd.date_range("2020-01-01", periods=600)
    gauges = {f"Q{n}": frame.flow + n for n in range(1, 5)}
    rows = pd.DataFrame({"year": days.year, "month": days.month, "day": days.day, **gauges})
    same(read(text(rows)), rows[list(gauges)])


def test_a_column_that_is_named_as_the_id_is_no_part_of_the_time(frame):
    rows = frame[["heat"]].assign(date=frame.when.dt.date, hour=frame.when.dt.hour)
    table = read(text(rows), id_column=["hour"])
    assert table.values.shape == (25, 24) and ahead(table, 1) == [pd.Timestamp("2023-03-26")]


def test_a_lost_hour_on_an_ordinary_sunday_is_no_clock_change(frame):
    rows = frame[["heat"]].assign(date=frame.when.dt.date, hour=frame.when.dt.hour + 1)
    lost = frame.when == "2023-03-19 23:00"
    same(read(text(rows[~lost])), rows[["heat"]].mask(lost, axis=0))


def test_lines_without_a_name_are_not_read_as_one_series(lines):
    rows = lines.set_axis(range(2000, 2024), axis="columns").reset_index().assign(Country=None)
    with pytest.raises(InputError, match="--id_column"):
        read(text(rows), time_column=["header"])
    rows = (
        rows.assign(Country=range(5))
        .melt("Country", var_name="year")
        .rename(columns={"Country": "k"})
    )
    with pytest.raises(InputError, match="--id_column 'k'"):
        read(text(rows))


def test_a_bad_cell_under_a_time_is_named_by_its_line_and_column(lines):
    rows = lines.set_axis(range(2000, 2024), axis="columns").astype(object)
    rows.iloc[2, 5] = "12 p"
    with pytest.raises(InputError, match="line 4, under 2005"):
        read(text(rows, index=True))


def test_sensors_that_are_numbered_like_years_stay_channels(frame):
    rows = frame.set_axis(["when", 2001, 2002, 2003], axis="columns")
    assert read(text(rows)).columns == ("2001", "2002", "2003")
    with pytest.raises(InputError, match="--time_column header"):
        read(text(rows.drop(columns="when")))


@pytest.mark.parametrize(
    "names",
    [
        MONTHS[:12].strftime("%b"),
        MONTHS[:12].strftime("%B"),
        ["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"],
        range(1, 13),
        ["Q1", "Q2", "Q3", "Q4"],
    ],
)
def test_a_year_on_each_line_is_one_series(lines, names):
    values = lines.to_numpy().reshape(-1, len(names))
    rows = pd.DataFrame(values, pd.RangeIndex(1990, 1990 + len(values), name="Year"), names)
    rows = rows.assign(Annual=rows.mean(axis=1)).astype(object)
    rows.iloc[-1, 3:] = "***"
    table = read("Anomalies\n" + text(rows, index=True))
    same(table, values.reshape(-1, 1)[: 3 - len(names)])
    assert ahead(table, 1) == [pd.Timestamp(rows.index[-1], 1 + 36 // len(names), 1)]


def test_a_month_on_each_line_with_years_across_is_one_series(lines):
    values = lines.to_numpy().reshape(10, 12)
    rows = pd.DataFrame(
        values.T, pd.Index(MONTHS[:12].strftime("%b"), name="Month"), range(2010, 2020)
    )
    same(read(text(rows, index=True)), values.reshape(-1, 1))


def test_a_fiscal_year_on_each_line_is_refused(lines):
    rows = pd.DataFrame(lines.to_numpy().reshape(10, 12), columns=MONTHS[6:18].strftime("%b"))
    with pytest.raises(InputError, match="January to December"):
        read(text(rows.assign(Year=range(2010, 2020))))
    with pytest.raises(InputError, match="January to December"):
        read(text(rows.set_axis(range(2010, 2020)).rename_axis(columns="Month").T, index=True))


def test_a_day_on_each_line_is_one_series(frame):
    rows = frame.assign(date=frame.when.dt.date, at=frame.when.dt.strftime("%H:%M"))
    table = read(text(rows.pivot(index="date", columns="at", values="heat"), index=True))
    same(table, frame[["heat"]])
    np.testing.assert_array_equal(table.time.points, frame.when)


def test_several_tickers_from_yfinance(frame):
    names = pd.MultiIndex.from_product(
        [["Close", "Volume"], ["AAPL", "MSFT"]], names=["Price", "Ticker"]
    )
    days = pd.bdate_range("2022-01-03", periods=600, name="Date")
    rows = pd.DataFrame(frame[["flow", "heat", "heat", "flow"]].to_numpy(), days, names)
    for table in (read(text(rows, index=True)), load(rows, FileOptions())):
        assert table.columns == ("Close_AAPL", "Close_MSFT", "Volume_AAPL", "Volume_MSFT")
        assert table.time.name == "Date"
        same(table, rows)
    assert read(text(rows.iloc[:, ::2], index=True)).columns == ("Close", "Volume")


TSF = """# a remark
@relation demo
@attribute series_name string
@attribute state string
@attribute start_timestamp date
@frequency monthly
@data
A:NSW:2020-01-31 00-00-00:1.5,?,3,4
B:VIC:2020-03-31 00-00-00:7,8
"""


def test_monashs_format_has_a_series_on_each_line():
    table = read(TSF, "my.tsf")
    assert table.columns == ("A", "B") and ahead(table, 1) == [pd.Timestamp("2020-05-31")]
    same(table, [[1.5, np.nan], [np.nan, np.nan], [3, 7], [4, 8]])
    same(read("@attribute name string\n@data\nA:1,2\nB:3,4\n", "my.tsf"), [[1, 3], [2, 4]])
    for old, new, message in (
        ("7,8", "7,x", "line 9"),
        ("B:VIC", "B", "line 9"),
        ("monthly", "odd", "@frequency"),
    ):
        with pytest.raises(InputError, match=message):
            read(TSF.replace(old, new), "my.tsf")


@pytest.mark.parametrize("keys", [["year", "week"], ["batch"]])
def test_a_folder_of_parquet_files_is_one_table(frame, keys):
    extra = {"year": 2023, "week": frame.when.dt.isocalendar().week, "batch": frame.index % 3}
    frame.assign(**{key: extra[key] for key in keys}).to_parquet("plant", partition_cols=keys)
    Path("plant/_SUCCESS").touch()
    table = load(Path("plant"), FileOptions())
    assert table.columns == ("flow", "heat", "load")
    same(table, frame.drop(columns="when"))


def test_a_folders_parts_come_in_the_order_of_their_numbers_with_all_their_columns(frame):
    Path("plant").mkdir()
    with pytest.raises(InputError, match="no Parquet files"):
        load(Path("plant"), FileOptions())
    for n in range(12):
        frame[["flow", "heat"][: 1 + (n > 0)]][50 * n : 50 * n + 50].to_parquet(
            f"plant/part-{n}.parquet"
        )
    same(load(Path("plant"), FileOptions()), np.c_[frame.flow, frame.heat.where(frame.index >= 50)])


def test_names_do_not_depend_on_an_installed_detector(monkeypatch):
    content = "気温,湿度 、\n1,2\n".encode("shift_jis")
    names, detector = read(content).columns, SimpleNamespace(detect=lambda _: {"encoding": "sjis"})
    monkeypatch.setattr("bs4.dammit.chardet_module", detector)
    assert read(content).columns == names
    trained = read(content, encoding="shift_jis")
    assert trained.columns == read(content, trained=trained).columns == ("気温", "湿度 、")


def test_a_small_gz_file_takes_little_memory(frame):
    content = gzip.compress(text(frame).encode())
    tracemalloc.start()
    read(content, "my.csv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
