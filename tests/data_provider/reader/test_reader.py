import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_provider.errors import InputError
from data_provider.reader import limits
from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load
from tests.data_provider.reader.files import read, same, text

NAN = np.nan


def same_time(index, expected):
    return list(index) == list(expected)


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
    "dots in the time": lambda f: text(f, date_format="%d/%m/%Y %H.%M.%S"),
    "a dotted time, before its date": lambda f: text(
        f.drop(columns="when").assign(
            Time=f.when.dt.strftime("%H.%M.%S"), Date=f.when.dt.strftime("%d.%m.%y")
        )
    ),
    "hours 1 to 24": lambda f: text(
        f.assign(when=(f.when - pd.Timedelta("1h")).dt.date, HE=(f.when.dt.hour - 1) % 24 + 1)
    ),
    "a time as 0930": lambda f: text(f.assign(when=f.when.dt.date, time=f.when.dt.hour * 100)),
    "a midnight left out, day first": lambda f: text(f, date_format="%d/%m/%Y %H:%M").replace(
        " 00:00", ""
    ),
    "compact dates": lambda f: text(f, date_format="%Y%m%d%H"),
    "Unix time": lambda f: text(
        f.assign(when=f.when.map(pd.Timestamp.timestamp)).rename(columns={"when": "open_time"})
    ),
    "thousands": lambda f: text(f.assign(flow=f.flow.map("{:,.2f}".format))),
    "thousands with decimal commas": lambda f: text(
        f.assign(flow=f.flow.map("{:_.2f}".format).str.replace(".", ",").str.replace("_", ".")),
        sep=";",
        decimal=",",
    ),
    "percent signs": lambda f: text(f.assign(heat=f.heat.map("{}%".format))),
    "units below the names": lambda f: text(f).replace("load\n", "load\n,l/s,°C,kW\n"),
    "a logger's four lines of headings": lambda f: (
        '"TOA5","Roof","CR1000","1234","Std.22","CPU:a.CR1"\n'
        + text(f.rename(columns={"when": "TIMESTAMP"})).replace(
            "load\n", 'load\nTS,m3/h,1/min,kW\n"","Avg","Avg","Smp"\n'
        )
    ),
    "a preamble with numbers": lambda f: (
        "lat,lon,height,offset,zone\n52.5,13.4,38,0,GMT\n\n"
        + text(f.rename(columns={"when": "time"}))
    ),
    "a title of two lines": lambda f: (
        "Plant 3, hall B, by hour, raw\nExported 2024-05-01\n" + text(f)
    ),
    "AM and PM apart": lambda f: text(
        f.assign(when=f.when.dt.date, at=f.when.dt.strftime("%I:%M"), half=f.when.dt.strftime("%p"))
    ),
    "a counter in shuffled rows": lambda f: text(
        f.assign(n=f.index + 1).sample(frac=1, random_state=0)
    ),
    "a long preamble": lambda f: "# remark\n" * 70 + text(f),
    "a title as wide as the table": lambda f: "Plant 7,Berlin,2023,hourly\n" + text(f),
    "negative numbers in brackets": lambda f: text(f.assign(load=(-f.load).map("({})".format))),
    "dates as in e-mail": lambda f: text(f[::-1], date_format="%a, %d %b %Y %H:%M:%S GMT"),
    "dates as in C": lambda f: text(f, date_format="%a %b %d %H:%M:%S %Y"),
    "a zone's name": lambda f: text(f, date_format="%Y-%m-%d %H:%M CET"),
    "midnight as 24:00": lambda f: text(
        f.assign(
            when=(f.when - pd.Timedelta("1h")).dt.strftime("%Y-%m-%d ")
            + ((f.when.dt.hour - 1) % 24 + 1).map("{}:00".format)
        )
    ),
    "a version and a stamp of loading": lambda f: text(
        f.drop(columns="when").assign(
            firmware="1.2.3",
            loaded=f.when + pd.Timedelta("9D"),
            date=f.when.dt.date,
            hr=f.when.dt.hour,
        )
    ),
    **{
        f"an hour written as {form}": lambda f, form=form: text(
            f.assign(when=f.when.dt.date, Hour=f.when.dt.strftime(form)), sep=";", decimal=","
        )
        for form in ("%H.%M", "%Hh%M", "0 days %H:%M:%S")
    },
    **{
        f"a period written as {form}": lambda f, form=form: text(
            f.assign(when=f.when.dt.date, hour=[form.format(h, h + 1) for h in f.when.dt.hour])
        )
        for form in ("{:02}-{:02}", "{:02}:00-{:02}:00", "{}:00 - {}:00")
    },
    "a whole hour, and AM or PM": lambda f: text(
        f.assign(when=f.when.dt.date, hr=(f.when.dt.hour - 1) % 12 + 1, m=f.when.dt.strftime("%p"))
    ),
    "midnight as the end of the date before": lambda f: text(
        f.assign(when=(f.when - pd.Timedelta("1h")).dt.date, at=f.when.dt.time)
    ),
    "a date cut from the time": lambda f: text(f.assign(date=f.when.dt.date)),
    "a spreadsheet's count of days": lambda f: text(f.assign(when=(44986 + f.index / 24).round(6))),
    "R's row names": lambda f: text(f.set_axis(f.index + 1), index=True, index_label=False),
    "dashes for units": lambda f: text(f).replace("load\n", "load\n,-,-,-\n"),
    "a title with a date and a time": lambda f: "Datum,01.02.2024,10:15,Ost\n" + text(f),
    "a title with a number": lambda f: "Account,12345,Tariff,Night\n" + text(f),
    "a title of words, set apart": lambda f: "Timezone,UTC,Tariff,Night\n\n" + text(f),
    "a column of text": lambda f: text(f.assign(remark="ok; checked", day=f.when.dt.day_name())),
    "a row counter that starts anywhere": lambda f: text(f.assign(line=f.index + 4711)),
    "shuffled rows": lambda f: text(f.sample(frac=1, random_state=0)),
    "exports that overlap": lambda f: text(pd.concat([f[:400], f[100:]])),
    "a logger's jitter": lambda f: text(
        f.assign(when=f.when + pd.to_timedelta(f.index * 7 % 5 - 2, "s"))
    ),
    "one series per row": lambda f: text(f.melt("when", var_name="what")),
    "offsets that change": lambda f: text(
        f.assign(when=f.when.dt.tz_localize("UTC").dt.tz_convert("America/New_York"))
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(frame, spelling):
    table = read(SPELLINGS[spelling](frame))
    assert table.columns == ("flow", "heat", "load")
    np.testing.assert_array_equal(table.time.points, frame.when.to_numpy())
    np.testing.assert_allclose(table.values, frame.drop(columns="when").to_numpy(), rtol=1e-14)


def test_a_file_without_dates_is_a_series_by_row_number():
    table = read("7731,7675\n1.5,2\n3,4\n")
    assert (table.columns, table.time.calendar) == (("7731", "7675"), None)
    assert table.values.tolist() == [[1.5, 2], [3, 4]]


def test_a_count_of_time_is_left_out_and_a_rising_or_falling_measurement_is_not():
    table = read("time (s),T,time_to_failure,step\n0.0,1,9,5\n0.5,2,8,3\n1.1,3,7,4\n")
    assert table.columns == ("T", "time_to_failure", "step")
    assert table.values[0].tolist() == [1, 9, 5]
    assert table.notes == ("no channel, as a count of rows or of time: time (s)",)


@pytest.mark.parametrize("index", ["when", None])
def test_a_saved_series_is_one_channel(frame, index):
    series = (frame.set_index(index).rename_axis(None) if index else frame).flow
    table = read(series.to_csv())
    assert (table.columns, table.time.calendar is None) == (("flow",), index is None)
    assert table.values[:, 0].tolist() == series.tolist()


def test_a_channel_that_may_be_a_time_is_pointed_out():
    assert "elapsed only rises" in read("elapsed,a\n10,2\n20,1\n").notes[0]


def test_ranges_are_names():
    assert read("0-4,5-9\n1,2\n").columns == ("0-4", "5-9")


def test_a_falling_count_of_time_means_newest_first():
    assert read(",date,a\n0,20240103,3\n1,20240102,2\n2,20240101,1\n").values.tolist() == [
        [1],
        [2],
        [3],
    ]


def test_rows_go_onto_their_grid_and_the_notes_say_how(frame):
    again = frame[100:101].assign(flow=frame.flow[100] + 10)
    table = read(text(pd.concat([frame.drop(index=[50, 51, 300]), again])))
    expected = frame.drop(columns="when")
    expected.loc[[50, 51, 300]] = NAN
    expected.loc[100, "flow"] += 5
    same(table, expected)
    np.testing.assert_array_equal(table.time.points, frame.when)
    assert table.notes == (
        "3 empty row(s) were added for 2 gap(s), the longest from 2023-03-03 01:00:00 to "
        "2023-03-03 04:00:00",
        "the rows were out of order in 1 place(s), and were sorted",
        "1 row(s) repeated a time step; 1 had other values, which were averaged",
    )


def test_local_time_across_both_clock_changes_keeps_every_other_row_in_place():
    utc = pd.date_range("2023-03-20", "2023-11-05", freq="30min", tz="UTC")
    local = utc.tz_convert("Europe/Berlin").tz_localize(None)
    table = read(text(pd.DataFrame({"t": local, "a": local.hour})))
    hours = table.time.index().hour.to_numpy(float)
    hours[table.time.index().floor("h") == "2023-03-26 02:00"] = NAN
    same(table, hours[:, None])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "Europe/Berlin"])
@pytest.mark.parametrize("freq", ["D", "B", "W", "ME", "MS", "BME", "BMS", "QE", "YS"])
def test_calendar_steps_are_regular_and_go_on_as_the_calendar_does(freq, zone):
    dates = pd.date_range("2021-01-01", periods=140, freq=freq)
    rows = pd.DataFrame({"day": dates[:130].tz_localize(zone), "a": 0.5}).drop(index=20)
    table = read(text(rows))
    assert np.flatnonzero(np.isnan(table.values)).tolist() == [20]
    assert same_time(table.time.continued(slice(None), 10).index().tz_localize(None), dates)


@pytest.mark.parametrize(
    "form", ["%b %Y", "%B %Y", "%b-%y", "%m/%Y", "%Y.%m", "%d %b %y", "%m/%d/%y", "Q"]
)
def test_months_and_quarters_are_read_in_their_own_century(form):
    dates = pd.date_range("1955-01-01", "2020-01-01", freq="QS" if form == "Q" else "MS")
    cells = dates.to_period().astype(str) if form == "Q" else dates.strftime(form)
    assert same_time(read(text(pd.DataFrame({"month": cells, "a": 0.5}))).time.index(), dates)


def test_a_measurement_is_no_part_of_the_time(frame):
    rows = frame.assign(when=pd.date_range("2020-01-01", periods=600), hr=frame.index % 9)
    rows = rows.assign(
        bedtime=frame.when.dt.time, index=frame.flow, lifetime_bytes=1e9 + frame.flow
    )
    table = read(text(rows))
    assert table.columns[3:] == ("hr", "index", "lifetime_bytes")
    assert same_time(table.time.index(), pd.DatetimeIndex(rows.when))
    hours = frame.assign(when=frame.when.dt.date, hour=frame.when.dt.hour, min=frame.heat)
    assert read(text(hours)).columns[-1] == "min"


FRAMES = {
    "small integers": lambda f: f.assign(when=f.when.dt.date, hour=f.when.dt.hour.astype("int8")),
    "a duration": lambda f: f.assign(when=f.when.dt.normalize(), t=f.when - f.when.dt.normalize()),
    "objects": lambda f: f.assign(when=f.when.dt.date, hour=f.when.dt.hour).astype(object),
    "text": lambda f: f.assign(when=f.when.dt.date, hour=f.when.dt.hour).astype(str),
    "Arrow types": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "nullable types": lambda f: f.convert_dtypes(),
    "periods": lambda f: f.set_index("when").to_period(),
    "the time twice": lambda f: f.set_index("when", drop=False),
    "lists": lambda f: f.assign(tags=[["a"]] * 600),
    "two levels": lambda f: f.melt("when").set_index(["variable", "when"]),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_dataframe_of_any_types_reads_as_the_clean_file(frame, kind):
    table = load(FRAMES[kind](frame), FileOptions())
    np.testing.assert_array_equal(table.time.points, frame.when)
    same(table, frame.drop(columns="when"))


def test_a_gap_in_a_count_of_time_gets_rows_too():
    table = read("time (s),a\n0,11\n0.333,12\n0.667,13\n1.667,14\n2,15\n")
    same(table, np.c_[[11, 12, 13, NAN, NAN, 14, 15]])


def test_empty_cells_and_words_for_missing_values_are_missing():
    table = read("a,b\n1,\nNaN,NaN\n\n n/a ,#DIV/0!\ninf,-\n9.97e36,ERR\n2,3\n", na_values=["err"])
    same(table, [[1, NAN], *[[NAN, NAN]] * 4, [2, 3]])


def test_columns_chooses_in_any_letter_case_and_spares_the_others_a_reading(frame):
    content = text(frame.assign(count=frame.index, odd=["?!", *range(599)]))
    for columns in (["LOAD", "count"], ["load, count"]):
        same(read(content, columns=columns), np.c_[frame.load, frame.index])
    with pytest.raises(InputError, match=r"no channel lod\. It has flow"):
        read(content, columns=["lod"])


@pytest.fixture
def stacked(frame):
    south = frame[100:].assign(flow=frame.flow[100:] + 1)
    return pd.concat([frame.assign(place="north"), south.assign(place="south")]).drop(
        columns="load"
    )


@pytest.mark.parametrize("order", ["place", "when"])
def test_stacked_series_become_channels(stacked, frame, order):
    table = read(text(stacked.sort_values(order)))
    assert table.columns == ("north_flow", "north_heat", "south_flow", "south_heat")
    same(table.select(["south_flow"]), np.c_[(frame.flow + 1).where(frame.index >= 100)])
    assert read(text(stacked), columns=["heat"]).columns == ("north", "south")
    assert read(text(stacked), columns=["south_heat"]).columns == ("south_heat",)


def test_a_marker_is_judged_by_the_range_of_its_own_series(stacked):
    stacked["flow"] = stacked.flow.where(stacked.place == "north", 32000 + stacked.flow)
    stacked.iloc[5, 1] = 32767
    assert np.isnan(read(text(stacked)).values[5, 0])


def test_counts_with_as_many_values_as_there_are_days_are_no_row_numbers():
    days = pd.date_range("2024-01-01", periods=50)
    rows = pd.MultiIndex.from_product([days, list("abcdefgh")], names=["day", "shop"]).to_frame()
    rows = rows.assign(
        sold=np.random.RandomState(0).randint(50, size=400), age=rows.day.dt.day_of_year
    )
    assert read(text(rows)).columns == tuple("abcdefgh")


def test_series_that_two_columns_name_become_channels(stacked):
    both = pd.concat([stacked.assign(item_id=1), stacked.assign(item_id=2)]).drop(columns="heat")
    both["sale"] = np.where(both.index % 3, "no", "yes")
    assert read(text(both)).columns == ("1_north", "1_south", "2_north", "2_south")


def test_series_that_may_be_stacked_are_never_read_as_one(stacked):
    late = stacked.when + pd.to_timedelta(30 * (stacked.place == "south"), "min")
    coded = stacked.assign(place=(stacked.place == "south") * 1)
    far = stacked.assign(when=late, heat=stacked.heat + 50 * (stacked.place == "south"))
    for rows in (
        coded,
        coded[:700],
        coded.assign(when=late)[100:].sort_values("when").rename(columns={"place": "station"}),
        stacked[100:].sort_values(["when", "place"]).drop(columns="when"),
        coded.drop(columns="when").assign(cycle=np.r_[:600, :500]).iloc[:, [0, 1, 3, 2]],
        coded.drop(columns="when").rename(columns={"place": "unit"}),
        far.assign(flow=far.heat).sort_values("when"),
        stacked.drop(columns="when"),
        stacked.assign(when=late),
        stacked.assign(when=late)[100:].sort_values("when").rename(columns={"place": "site"}),
    ):
        with pytest.raises(InputError, match="--id_column"):
            read(text(rows))
        name = rows.columns[-1]
        assert len(read(text(rows), id_column=[name]).columns) == 4


def test_a_number_that_takes_turns_with_the_level_may_part_series(frame):
    frame["probe"] = frame.index % 2 + 1
    frame["when"] = pd.date_range("2024-01-01", periods=600, freq="30min")
    assert "probe" in read(text(frame)).columns
    with pytest.raises(InputError, match="--id_column 'probe'"):
        read(text(frame.assign(heat=frame.heat + 50 * frame.probe)))


def test_a_time_of_day_that_cannot_be_read_is_no_id(frame):
    with pytest.raises(InputError, match="'hour' seems to hold the time of day"):
        read(text(frame.assign(when=frame.when.dt.date, hour=frame.when.dt.strftime("H%H"))))


def test_the_time_of_a_daily_event_is_not_that_of_its_row(frame):
    days = pd.date_range("2024-01-01", periods=600)
    rows = frame.assign(when=days, gust=frame.when.dt.strftime("%H:10"))
    north, south = rows.assign(town="N"), rows.assign(town="S", gust=rows.gust.to_numpy()[::-1])
    for table in (pd.concat([rows, rows[5:6]]), pd.concat([north, south])):
        np.testing.assert_array_equal(read(text(table)).time.points, days)


@pytest.mark.parametrize(
    ("step", "time"),
    [
        ("MS", lambda days: {"period": days.strftime("%Y%m")}),
        ("W-MON", lambda days: {"week": days.strftime("%G%V")}),
        ("QS", lambda days: {"year": days.year, "quarter": days.quarter}),
    ],
)
def test_a_year_with_a_month_week_or_quarter_is_a_date(frame, step, time):
    days = pd.date_range("2005-01-01", periods=200, freq=step)
    table = read(text(frame[["flow"]][:200].assign(**time(days))))
    assert table.columns == ("flow",)
    np.testing.assert_array_equal(table.time.points, days)


def test_a_serial_number_of_twenty_digits_is_a_number(frame):
    assert read(text(frame.assign(sim="89490200001234567890"))).values[0, -1] > 8.9e19


def test_a_label_in_blocks_of_time_parts_series_if_the_values_leap_with_it(frame):
    frame["plant"] = np.array(["Alder", "Birch", "Cedar"]).repeat(200)
    assert read(text(frame)).columns == ("flow", "heat", "load")
    frame[["flow", "heat"]] += np.outer(frame.plant == "Birch", [1000, 30])
    with pytest.raises(InputError, match="--id_column 'plant'"):
        read(text(frame))
    assert len(read(text(frame), id_column=["none"])) == 600


def test_a_label_that_differs_in_repeated_rows_is_no_id(frame):
    frame["sky"] = np.where(frame.index % 48 < 20, "clear", "rain")
    table = read(
        text(pd.concat([frame, frame[::10].assign(sky="rain"), frame[::9].assign(sky="clear")]))
    )
    assert table.columns == ("flow", "heat", "load")


def test_time_column_names_the_time_or_switches_it_off(frame):
    content = text(frame.assign(when=frame.when.dt.date, slot=frame.when.dt.hour))
    np.testing.assert_array_equal(
        read(content, time_column=["when", "slot"]).time.points, frame.when
    )
    parts = {"J": 2023, "M": 3, "D": frame.when.dt.day, "S": frame.when.dt.hour}
    table = read(text(frame.assign(**parts, when="?!")), time_column=list(parts))
    np.testing.assert_array_equal(table.time.points, frame.when)
    assert read(text(frame), time_column=["none"]).time.calendar is None
    with pytest.raises(InputError, match=r"no column wen\. Did you mean when"):
        read(content, time_column=["wen"])


def test_a_date_format_may_cover_the_time_column_or_not():
    for form in ("%d/%m/%Y", "%d/%m/%Y %H:%M"):
        table = read("Date,Time,a\n01/02/2024,10:00,1\n01/02/2024,11:00,2\n", date_format=form)
        assert str(table.time.index()[1]) == "2024-02-01 11:00:00"


def test_decimal_settles_what_the_numbers_do_not():
    content = "a;b\n987;1\n6.629;2\n"
    with pytest.raises(InputError, match="--decimal"):
        read(content)
    assert [read(content, decimal=mark).values[1, 0] for mark in ".,"] == [6.629, 6629]


@pytest.mark.parametrize("name", ["my.parquet", "my.xlsx", "my.csv.gz"])
def test_a_damaged_file_is_refused(name, frame):
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read(gzip.compress(text(frame).encode())[:-99], name)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CELLS", "MAX_BYTES"])
def test_input_past_a_limit_is_refused(frame, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 599)
    frame.to_parquet("my.parquet")
    for attempt in (lambda: read(text(frame)), lambda: load(Path("my.parquet"), FileOptions())):
        with pytest.raises(InputError, match="the limit is 599"):
            attempt()


def test_date_format_settles_day_or_month_first():
    content = "date,a\n01/02/2024,1\n01/03/2024,2\n"
    with pytest.raises(InputError, match="--date_format '%d/%m/%Y' or --date_format '%m/%d/%Y'"):
        read(content)
    assert str(read(content, date_format="%d/%m/%Y").time.points[1]).startswith("2024-03-01")
    assert str(read(content, date_format="%m/%d/%Y").time.points[1]).startswith("2024-01-03")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n\n3,oops\n", "line 4: column 'b' holds 'oops'"),
        ("a;b\n1,5;2,5\n2,5;1.25\n3,5;1\n", "line 3: column 'b' holds '1.25', but other"),
        ("a\tb\n1,234\t2\n5,678\t1\n", "line 2: column 'a' holds '1,234'.*--decimal"),
        (
            "date,a\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n1970-01-01,2\n",
            "gaps, the longest from 1970",
        ),
        ("date,a\n2024-01-01 10:00Z,1\n2024-01-01 11:00,2\n", "line 3: .* no UTC offset"),
        (b"\x00\x01binary", "not a text file"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "not a regular table"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: there are 3 cells, but fewer names"),
        ("temp\n21,76\n20,4\n", "write decimals with a point"),
        ('temp\n1\n""\n3\n', "line 3 is empty"),
        ("a,b\n1,2\n,\n3,4\n", "line 3 is empty"),
        ("a,b\n1.5e-05,1\n2,2\noops,3\n", "line 4: column 'a' holds 'oops'"),
        (",a\n10,1\n30,2\n20,3\n40,3\n", "line 4: .* out of order"),
        ("date,a\n1990 week 1,1\n1990 week 2,2\n", "--date_format"),
        (
            "a\tb\n" + "".join(f"{n:,}\t1\n" for n in range(500, 1100)).replace(",", "."),
            "--decimal",
        ),
        ("year,month,a\n2020,12,1\n2020,13,1\n", "line 3: year, month make no date"),
        ("a,a\n1,2\n", "repeats the column name a"),
        ("1.5,2.5\n3.5,4.5\n", "no header"),
        ("2024-01-01,1\n2024-01-02,2\n", "no header"),
        ("date\n2024-01-01\n2024-01-02\n", "no column of measurements"),
        ("date,a\n2024-01-01,1\n,2\n", "line 3: column 'date' has no date"),
        ("date,a\n2024-01-01,1\n2024-02-31,2\n", "line 3: cannot read '2024-02-31'"),
        (
            "date,a\n2024-01-01,1\n2024-01-01,2\n2024-01-02,1\n",
            "line 3: .* --repeats.* --id_column",
        ),
        (",".join(f"c{i}" for i in range(25_001)), "the limit is 25,000"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
