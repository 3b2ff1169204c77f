"""A time of day in columns of its own, and the date that a midnight belongs to."""

import re

import pandas as pd

from data_provider.reader import date_parts, dates
from data_provider.reader.labels import series_of
from data_provider.reader.reading import Reading, Sheet, Time

TIME_OF_DAY = re.compile(r"\d\d?([:h]\d\d.*|\.\d\d\.\d\d| ?[ap]\.?m\.?)", re.I)
SAMPLE = 1000  # rows


def is_time_of_day(column: pd.Series, first: str) -> bool:
    """18.00.00 could be a date too, but for its month. 18.00 and 18-19 need a telling name."""
    is_named = date_parts.names_hour(str(column.name))
    if not (TIME_OF_DAY.fullmatch(first) or (is_named and dates.CLOCK.fullmatch(first))):
        return False
    minutes = (str(cell).strip().split(".")[1:2] for cell in column.dropna().iloc[:SAMPLE])
    return not dates.DATE_LIKE.match(first) or any(not "01" <= m[0] <= "12" for m in minutes if m)


def join_am_and_pm(sheet: Sheet) -> None:
    texts = sheet.texts()
    halves = [name for name, cell in texts.items() if cell.lower() in ("am", "pm")]
    clocks = [name for name, cell in texts.items() if re.search(r"\d:\d\d$", cell)]
    clocks += filter(date_parts.names_hour, sheet.frame.columns)
    if halves and clocks:
        clock = sheet.frame[clocks[0]].convert_dtypes().astype(str)
        sheet.frame[clocks[0]] = clock + " " + sheet.frame.pop(halves[0]).str.strip()


def with_time_of_day(
    time: Time, sheet: Sheet, names: list[str], reading: Reading, *, is_named: bool
) -> Time:
    """`names` are a time of day, or the hour, the minute and the second."""
    if is_named and names and not time.is_dated:
        raise sheet.refusal(f"column {time.name!r} holds no dates. Name those first.")
    if not (is_named or (time.is_dated and time.values.equals(time.values.dt.normalize()))):
        return time
    for name, part in zip(names, date_parts.SECONDS, strict=False):
        if not is_named and _is_measured(name, time, sheet, reading):
            break
        if (column := sheet.frame.pop(name)).dtype.kind in "iuf":
            since_midnight = dates.durations(date_parts.seconds(column, part, sheet))
        else:
            text = dates.without_ends(column.fillna("").astype(str).str.strip())
            text, offsets = dates.split_offsets(text, sheet)
            time, since_midnight = time.at_offsets(offsets), dates.time_of_day(text, sheet)
        time = time._replace(values=time.values + since_midnight)
    return time


def with_late_midnights(time: Time, sheet: Sheet) -> Time:
    """A meter may end each date with 00:00, for 24:00. The order of the rows shows that."""

    def turns(values: pd.Series) -> int:
        steps = values.diff().dt.total_seconds()
        return min((steps < 0).sum(), (steps > 0).sum())

    if not (disorder := turns(values := time.values)):
        return time
    late = values.mask(values == values.dt.normalize(), values + pd.Timedelta("1D"))
    if 2 * turns(late) >= disorder:
        return time
    sheet.notes.append("00:00 ends each date's rows, so it was read as 24:00")
    return time._replace(values=late)


def _is_measured(name: str, time: Time, sheet: Sheet, reading: Reading) -> bool:
    """Where no series repeats a stamp, hr is a heart rate, and a time may be the sunrise's."""
    if (series := series_of(time.values, sheet, reading, [name])) is None:
        return False
    return bool(sheet.frame[name].groupby(series).nunique().median() > 1)
