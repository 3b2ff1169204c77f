"""The time of each row, from the columns that a `TimeFormat` names."""

import re
from dataclasses import replace
from datetime import timezone, tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

from data_provider.reader.counters import saved_indices
from data_provider.reader.file_format import TimeFormat
from data_provider.reader.numbers import MISSING
from data_provider.reader.sheet import Sheet, once
from data_provider.reader.time import dates, parts

HOUR, DAY = pd.Timedelta("1h"), pd.Timedelta("1D")
OF_THE_DAY = (
    "date",
    "count",
    "row",
    "year",
    "month",
    "quarter",
    "day",
    "day_of_year",
    *parts.WEEKS,
)
IN_UTC = re.compile(r"(^|[^a-z])(utc|gmt)($|[^-+a-z0-9 ]| *$| [a-z])", re.I)
# As month and day, the weeks on whose Sunday clocks go forward somewhere.
SPRING = [*range(308, 315), *range(325, 332), *range(924, 931), *range(1001, 1008)]


class Time(NamedTuple):
    name: str
    values: pd.Series  # dates as the clock on the wall shows them, or a count
    offsets: pd.Series | None = None  # from UTC. Without a zone, only their changes are known.
    zone: tzinfo | None = None
    lag: pd.Timedelta = pd.Timedelta(0)  # a moment, if a stamp is the end of its period

    @property
    def is_dated(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def instants(self) -> pd.Series:
        return self.values if self.offsets is None else self.values - self.offsets

    def at_offsets(self, offsets: pd.Series | None) -> "Time":
        if offsets is None:
            return self
        newest = offsets.iloc[int(self.values.argmax())]
        return self._replace(offsets=offsets, zone=timezone(newest))


def timed_rows(sheet: Sheet, form: TimeFormat) -> Sheet:
    """Every row needs a time, unless it has nothing but its number."""
    return _filled(sheet, form.columns[0]) if form.parts else sheet


@once
def _filled(sheet: Sheet, name: str) -> Sheet:
    column = sheet.frame[name]
    if not (lacks := ~(column.abs() < np.inf) if column.dtype == float else column.isna()).any():
        return sheet
    cells = sheet.frame[lacks].drop(columns=saved_indices(sheet))
    is_filled = (cells.notna() & ~cells.isin(MISSING)).any(axis="columns")
    if is_filled.any() or lacks.all():
        problem = f"column {name!r} has no date. Fill it in, or remove the row."
        raise sheet.refusal(problem, is_filled)
    return replace(sheet, frame=sheet.frame[~lacks])


@once
def read_time(sheet: Sheet, form: TimeFormat, zone: str | None = None) -> Time | None:
    """Of `timed_rows`. None for a series by row number. `zone` is the user's, if they named one."""
    if not (names := dict(form.parts)):
        return None
    if count := names.get("count", names.get("row")):
        return Time(count, sheet.frame[count])
    if "date" in names:
        time = _dates(sheet, names["date"], form.date_format)
    else:
        days = {part: name for part, name in names.items() if part in OF_THE_DAY}
        time = Time("date", parts.read_days(sheet, days))
    for part, name in names.items():
        if part == "clock":
            time = _with_clock(time, sheet, name, names.get("half"))
        elif form.periods and part in ("period", "hour_ending"):
            time = _with_periods(time, sheet, name, form.periods, zone)
            time = time._replace(values=time.values + HOUR * int(part == "hour_ending"))
        elif part not in (*OF_THE_DAY, "half"):
            seconds = parts.seconds(sheet.frame[name], part, sheet)
            time = time._replace(values=time.values + dates.durations(seconds))
    if zone and not time.zone and any(IN_UTC.search(name) for name in names.values()):
        time = time.at_offsets(pd.Series(pd.Timedelta(0), time.values.index))
    stamps = with_late_midnights(time.values) if form.late_midnights else time.values
    return time._replace(values=stamps, lag=pd.Timedelta(microseconds=int(form.are_ends)))


def with_late_midnights(stamps: pd.Series) -> pd.Series:
    return stamps.mask(stamps == stamps.dt.normalize(), stamps + DAY)


def _dates(sheet: Sheet, name: str, form: str | None) -> Time:
    label = "date" if name.startswith("Unnamed: ") else name
    column, offsets = dates.read_dates(sheet, name, form) if form else (sheet.frame[name], None)
    if column.dt.tz is None:
        return Time(label, column).at_offsets(offsets)
    local = column.dt.tz_localize(None)
    return Time(label, local, local - column.dt.tz_convert(None), column.dt.tz)


def _with_clock(time: Time, sheet: Sheet, name: str, half: str | None) -> Time:
    """`half` is the column that says AM or PM."""
    text = sheet.frame[name].convert_dtypes().astype(str).fillna("").str.strip()
    text = text + " " + sheet.frame[half].fillna("").str.strip() if half else text
    text, offsets = dates.split_offsets(dates.without_ends(text.rename(name)), sheet)
    time = time.at_offsets(offsets)
    return time._replace(values=time.values + dates.time_of_day(text, sheet))


def _with_periods(
    time: Time, sheet: Sheet, name: str, periods: tuple[int, int], zone: str | None
) -> Time:
    """Each period's start. A day on which the clock changes has an hour's worth more, or fewer."""
    (first, count), days = periods, time.values
    numbers, length = sheet.frame[name].astype(float) - first, DAY / count
    if not (fits := numbers.between(0, count + count // 24 - 1) & (numbers % 1 == 0)).all():
        problem = f"column {name!r} holds none of the day's {count} periods. Correct it."
        raise sheet.refusal(problem, ~fits)
    elapsed = numbers.astype(np.int64) * length
    extra = (elapsed + length - DAY).groupby(days).max()  # by day
    if zone:
        midnights = days.dt.tz_localize(zone, np.ones(len(days), bool), "shift_forward")
        counted = (midnights + elapsed).dt.tz_localize(None)
        return time._replace(values=counted.where(days.map(extra) != 0 * HOUR, days + elapsed))
    dated = pd.DatetimeIndex(extra.index)
    is_spring = (
        (dated.day_of_week == 6)
        & (100 * dated.month + dated.day).isin(SPRING)
        & (dated < dated[-1])
    )
    change = extra.where((extra == HOUR) | ((extra == -HOUR) & is_spring), 0 * HOUR)
    if (change == 0 * HOUR).all():
        return time._replace(values=days + elapsed)
    today = days.map(change)
    has_changed = elapsed >= 2 * HOUR + today.where(today == HOUR, 0 * HOUR)  # at night
    shift = (-today).where(has_changed, 0 * HOUR)
    offsets = shift - days.map(change.cumsum() - change)
    return time._replace(values=days + elapsed + shift, offsets=offsets)
