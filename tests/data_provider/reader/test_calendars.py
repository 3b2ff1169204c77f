"""Calendars as files have them."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from pandas import offsets

from data_provider.errors import InputError
from data_provider.reader.file_format import FileFormat
from tests.data_provider.reader.files import ahead, read, same, text

START = "2021-01-04"


def every(offset):
    return pd.date_range(START, periods=330, freq=offset)


def at(days, *times):
    return pd.DatetimeIndex([day + pd.Timedelta(f"{time}:00") for day in days for time in times])


def on_days(*days):
    return pd.DatetimeIndex([month + pd.DateOffset(day=d) for month in every("MS") for d in days])


def weekmask(days):
    return every(offsets.CustomBusinessDay(weekmask=days))


HOURS = [f"{hour:02}:00" for hour in range(24)]
CALENDARS = {
    "the 1st and the 15th": every("SMS"),
    "the 1st and the 16th": every("SMS-16"),
    "the 15th and the last": every("SME"),
    "the 5th and the 20th": on_days(5, 20),
    "every ten days of a month": on_days(1, 11, 21),
    "paydays before a weekend": on_days(15, 31).map(offsets.BDay().rollback),
    "the 25th": on_days(25),
    "the first Friday": every("WOM-1FRI"),
    "every other week": every("14D"),
    "every four weeks": every("28D"),
    "Monday to Saturday": weekmask("Mon Tue Wed Thu Fri Sat"),
    "Sunday to Thursday": weekmask("Sun Mon Tue Wed Thu"),
    "Tuesday and Friday": weekmask("Tue Fri"),
    "Monday, Wednesday and Friday": weekmask("Mon Wed Fri"),
    "weekends": weekmask("Sat Sun"),
    "opening hours": at(every("B"), *HOURS[10:17]),
    "a lunch break": at(every("B"), *HOURS[9:12], *HOURS[14:18]),
    "a short Saturday": at(every("B"), *HOURS[9:18]).union(at(every("W-SAT"), *HOURS[9:13])),
    "four a day": at(every("D"), "08:00", "11:00", "14:00", "17:00"),
    "three uneven a day": at(every("D"), "07:00", "12:30", "19:00"),
    "trading hours": at(every("B"), *(f"{h}:30" for h in range(9, 16)), "16:00"),
    "a night shift": at(every("D"), *HOURS[:5], *HOURS[22:]),
    "a close at 23:00": every("B") + pd.Timedelta("23h"),
}


@pytest.mark.parametrize("kind", CALENDARS)
def test_the_grid_has_the_files_own_times_and_goes_on_with_them(kind):
    stamps = CALENDARS[kind][:330]
    rows = pd.DataFrame({"ds": stamps[:300], "y": 50 + np.sin(np.arange(300))})
    table = read(text(rows.drop(index=120)))
    assert list(table.time.index()) == list(stamps[:300]) and ahead(table, 30) == list(stamps[300:])
    same(table, rows[["y"]].mask(rows.index.to_series() == 120, axis=0))
    assert (np.diff(table.time.calendar.clock(table.time.points)) == 1).all()
    assert FileFormat.from_dict(asdict(table.format)) == table.format
    # Three rows are too few to show it.
    assert ahead(read(text(rows[-3:]), trained=table), 30) == list(stamps[300:])


@pytest.mark.parametrize(
    ("kind", "cycles"),
    [
        ("opening hours", [7, 35, 1826]),
        ("Monday to Saturday", [6, 313]),
        ("the 5th and the 20th", [2, 24]),
    ],
)
def test_a_day_a_week_and_a_year_count_only_open_steps(kind, cycles):
    table = read(text(pd.DataFrame({"ds": CALENDARS[kind][:300], "y": 0.5})))
    assert table.time.calendar.cycles() == cycles


def test_a_logger_that_jitters_and_rests_at_night_keeps_its_hours():
    stamps = at(every("D")[:40], *HOURS[6:20])
    jitter = pd.to_timedelta(np.random.RandomState(0).randint(-20, 20, len(stamps)), "s")
    assert list(read(text(pd.DataFrame({"t": stamps + jitter, "y": 0.5}))).time.index()) == list(
        stamps
    )


def test_a_weekday_that_a_short_file_lacks_by_chance_stays_open():
    days = pd.to_datetime([f"2024-01-{day:02}" for day in (1, 2, 4, 6, 10, 12, 15, 18, 20)])
    table = read(text(pd.DataFrame({"date": days, "sold": 2})), absent="zero")
    assert len(table) == 20


def test_one_saturday_does_not_open_them_all_without_a_question():
    stamps = CALENDARS["opening hours"][:700].union([pd.Timestamp("2021-02-06 10:00")])
    with pytest.raises(InputError, match="2021-02-06 10:00:00 is at a time of the week"):
        read(content := text(pd.DataFrame({"ds": stamps, "y": 0.5})))
    assert len(read(content, absent="zero")) == 700 + 19


def test_rows_outside_the_models_calendar_are_named_or_refused():
    rows = pd.DataFrame({"ds": every("D")[:329], "y": 0.5})  # it ends on a Sunday
    trained = read(text(open_days := rows[rows.ds.dt.day_of_week < 6]))
    once = read(text(pd.concat([open_days, rows[-1:]])), trained=trained)
    assert ahead(once, 1) == [every("D")[329]] and "1 row(s) were left out" in once.notes[0]
    with pytest.raises(InputError, match="outside the model's calendar"):
        read(text(rows), trained=trained)


@pytest.mark.parametrize(
    ("trained", "later", "fits"),
    [
        ("MS", "ME", True),
        ("W-MON", "W-SUN", True),
        ("MS", "28D", False),
        ("h", "90min", False),
        ("D", "h", False),
        ("SMS", "MS", False),
    ],
)
def test_a_later_file_may_have_another_phase_but_no_other_step(trained, later, fits):
    first, second = (text(pd.DataFrame({"ds": every(f)[:300], "y": 0.5})) for f in (trained, later))
    if fits:
        assert ahead(read(second, trained=read(first)), 30) == list(every(later)[300:])
    else:
        with pytest.raises(InputError, match="trained with the time step"):
            read(second, trained=read(first))


YEAR = pd.date_range("2023-03-01", "2023-11-15", freq="h", tz="Europe/Berlin", inclusive="left")
LOAD = 50 + np.sin(np.arange(len(YEAR)))


@pytest.mark.parametrize("order", [1, -1])
def test_local_stamps_and_their_zone_give_every_hour_once(order):
    rows = pd.DataFrame({"t": YEAR.tz_localize(None), "a": LOAD})
    stacked = pd.concat([rows.assign(site="x"), rows.assign(site="y")])[::order]
    table = read(text(stacked), timezone="Europe/Berlin")
    same(table, np.c_[LOAD, LOAD])
    assert list(table.time.index()) == list(YEAR)


@pytest.mark.parametrize(
    "time",
    [
        {"timestamp": YEAR.as_unit("s").asi8},
        {"t": YEAR.tz_convert("UTC")},
        {"time (UTC)": YEAR.tz_convert(None)},
    ],
)
def test_stamps_in_utc_are_taken_to_the_zone(time):
    table = read(text(pd.DataFrame(time | {"a": LOAD})), timezone="Europe/Berlin")
    np.testing.assert_array_equal(table.time.local, YEAR.tz_localize(None))


def test_stamps_that_cannot_be_local_are_refused():
    with pytest.raises(InputError, match="2023-03-26 02:00:00 is no time in Europe/Berlin"):
        read(text(pd.DataFrame({"t": YEAR.tz_convert(None), "a": LOAD})), timezone="Europe/Berlin")


def test_a_later_file_in_utc_needs_the_zone_of_a_model_that_knows_local_hours():
    trained = read(text(pd.DataFrame({"t": YEAR, "a": LOAD})))
    later = text(pd.DataFrame({"t": YEAR.tz_convert("UTC"), "a": LOAD}))
    with pytest.raises(InputError, match=r"other UTC offsets.*--timezone"):
        read(later, trained=trained)
    found = read(later, trained=trained, timezone="Europe/Berlin")
    np.testing.assert_array_equal(found.time.local, trained.time.local)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(("name", "step"), [("Hora", "1h"), ("SETTLEMENT_PERIOD", "30min")])
def test_a_day_of_numbered_periods_may_be_an_hour_longer_or_shorter(name, step, zone):
    starts = pd.date_range(
        "2023-03-01", "2023-11-15", freq=step, tz="Europe/Berlin", inclusive="left"
    )
    rows = pd.DataFrame({"date": starts.date, "a": 50 + np.sin(np.arange(len(starts)))})
    rows[name] = rows.groupby("date").cumcount() + 1
    table = read(text(rows), timezone=zone)
    same(table, rows[["a"]])
    lag = pd.Timedelta(hours=int(name == "Hora"))  # hour 1 is named for its end
    np.testing.assert_array_equal(table.time.local, starts.tz_localize(None) + lag)
    assert ahead(table, 1) == [pd.Timestamp("2023-11-15", tz=zone) + lag]
