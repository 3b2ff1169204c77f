"""Which columns hold the time, and the time of each row."""

import calendar
import re
from datetime import timezone, tzinfo
from typing import NamedTuple

import pandas as pd

from data_provider.errors import listing
from data_provider.reader import dates
from data_provider.reader.counters import INDEX, named_counters
from data_provider.reader.reading import Reading, Sheet

DATE = re.compile(
    r"\d+([-/.])\w+\1\d+|\d{4}[-/]\d\d?$|\d+ \w{3,} \d{4}|(\w+, )?\w{3,} \d+,? \d{4}|\d{8}[ T]\d"
)
TIME_OF_DAY = re.compile(r"\d\d?(:\d\d.*|\.\d\d\.\d\d| ?[ap]\.?m\.?)", re.I)
TIME_NAME = re.compile(r"date|datum|date[ _]?time|time|time[ _]?stamp|ds|month|quarter", re.I)
TIME_WORD = re.compile(r"time|date|datum|zeit|stamp|epoch|unix|^(ts|ds|dt|t|day|month)$|_at$", re.I)
PARTS = {
    "year": "year|yr|yyyy",
    "month": "month|mo|mon|mnth",
    "day": "day|dy|dd",
    "hour": "hour|hr|hh|he|hour[ _]?(ending|of[ _]?day)|time|hhmm|stunde|heure|hora|uhrzeit",
    "minute": "minute|min|mi",
    "second": "second|sec",
}
SECONDS = {"hour": 3600, "minute": 60, "second": 1}
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


class Time(NamedTuple):
    name: str
    values: pd.Series  # dates as the clock on the wall shows them, or a count
    offsets: pd.Series | None = None  # from UTC, where the dates have them
    zone: tzinfo | None = None

    @property
    def is_dated(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def instants(self) -> pd.Series:
        return self.values if self.offsets is None else self.values - self.offsets


def take_time(sheet: Sheet, reading: Reading) -> Time | None:
    """Take the time and the counters out of the sheet. None for a series by row number."""
    names = sheet.chosen("time_column", reading)
    counters = named_counters(sheet, reading)
    time = None
    if names is None:
        time = _from_file(sheet, reading, counters)
    elif names:
        time = _with_time_of_day(
            _first(names[0], sheet, reading, counters, names[1:]), sheet, names
        )
    if counters := [name for name in counters if name in sheet.frame]:
        # A saved index comes first, and says less about time than any counter after it.
        if time is None and names is None:
            time = Time(counters[-1], _take(counters[-1], sheet, counters))
        sheet.notes.append(f"left out, as a count of rows or of time: {listing(counters)}")
        sheet.frame = sheet.frame.drop(columns=counters, errors="ignore")
    return time


def _from_file(sheet: Sheet, reading: Reading, counters: list[str]) -> Time | None:
    frame, texts = sheet.frame, sheet.texts()
    clocks = [name for name, cell in texts.items() if _is_time_of_day(frame[name], cell)]
    dated = [str(name) for name, kind in frame.dtypes.items() if kind.kind == "M"]
    dated += [name for name, cell in texts.items() if DATE.match(cell) and name not in clocks]
    if dated:  # of a row's own date and one that many share, the former
        dated = [max(dated, key=lambda name: frame[name].iloc[:1000].nunique())]
    parts = _parts(sheet, reading)
    if not dated and {"year", "month"} <= parts.keys():
        time = _from_calendar(sheet, parts, counters)
        return _with_time_of_day(time, sheet, [time.name, *(clocks[:1] or _day_parts(parts))])

    dated += [name for name in frame.columns if _holds_numbered_dates(name, frame, reading)]
    dated += filter(TIME_NAME.fullmatch, texts)
    if reading.date_format:  # it may describe dates that look like other numbers
        dated += [*filter(TIME_NAME.fullmatch, frame.columns), frame.columns[0]]
    if not dated:
        return None
    clocks = [name for name in clocks if name != dated[0]]
    time = _first(dated[0], sheet, reading, counters, clocks)
    if not time.is_dated or (time.values != time.values.dt.normalize()).any():
        return time
    # Beside dates that do not repeat, an hour is a measurement, and a time may be the sunrise's.
    if time.values.is_unique:
        return _with_time_of_day(time, sheet, [time.name, *filter(TIME_WORD.search, clocks)][:2])
    return _with_time_of_day(time, sheet, [time.name, *(clocks[:1] or _day_parts(parts))])


def _first(
    name: str, sheet: Sheet, reading: Reading, counters: list[str], clocks: list[str]
) -> Time:
    """The time in one column. One of `clocks` may add the time of day to it."""
    column, offsets = _take(name, sheet, counters), None
    label = "date" if name.startswith("Unnamed: ") else name
    if column.dtype.kind in "iuf" and not reading.date_format:
        found = dates.from_numbers(column, may_be_days=name.lower().startswith("dat"))
        column = column if found is None else found
    elif column.dtype.kind != "M":
        text = column.convert_dtypes() if column.dtype.kind == "f" else column
        text, offsets = dates.split_offsets(text.astype(str).str.strip(), sheet)
        has_time = not clocks or ":" in text.iloc[0]
        column = dates.from_text(text, sheet, reading, has_time=has_time)
    if column.dtype.kind == "M" and column.dt.tz is not None:
        local = column.dt.tz_localize(None)
        return Time(label, local, local - column.dt.tz_convert(None), column.dt.tz)
    return _at_offsets(Time(label, column), offsets)


def _at_offsets(time: Time, offsets: pd.Series | None) -> Time:
    if offsets is None:
        return time
    return time._replace(offsets=offsets, zone=timezone(offsets.iloc[int(time.values.argmax())]))


def _take(name: str, sheet: Sheet, counters: list[str]) -> pd.Series:
    """A column that every row needs. Rows with nothing but their number go."""
    if (lacks := sheet.frame[name].isna()).any():
        numbering = sheet.frame.columns.isin(list(filter(INDEX.fullmatch, counters)))
        rest = sheet.frame.loc[lacks, ~numbering]
        if (is_filled := rest.notna().any(axis="columns")).any() or lacks.all():
            problem = f"column {name!r} has no date. Fill it in, or remove the row."
            raise sheet.refusal(problem, is_filled)
        sheet.frame = sheet.frame[~lacks].copy()
    return sheet.frame.pop(name)


def _with_time_of_day(time: Time, sheet: Sheet, names: list[str]) -> Time:
    """`names` are the date's column, then a time of day, or the hour, minute and second."""
    if names[1:] and not time.is_dated:
        raise sheet.refusal(
            f"column {names[0]!r} holds no dates. Name those first in --time_column."
        )
    for name, (part, unit) in zip(names[1:], SECONDS.items(), strict=False):
        column = sheet.frame.pop(name)
        if column.dtype.kind not in "iuf":
            text, offsets = dates.split_offsets(column.fillna("").astype(str).str.strip(), sheet)
            time, seconds = _at_offsets(time, offsets), dates.time_of_day(text, sheet)
        elif not (fits := _fits(column, part)).all():
            raise sheet.refusal(f"column {name!r} holds no {part}. Correct it.", ~fits)
        elif part == "hour" and column.max() > 24:
            seconds = column // 100 * 3600 + column % 100 * 60
        else:
            seconds = column * unit
        time = time._replace(values=time.values + pd.to_timedelta(seconds, unit="s"))
    return time


def _fits(column: pd.Series, part: str) -> pd.Series:
    if part != "hour":
        return column.between(0, 60)
    if column.max() >= 1000:  # as in 0930
        return column.between(0, 2400) & (column % 100 < 60)
    return column.between(0, 24) & (column % 0.25 == 0)


def _parts(sheet: Sheet, reading: Reading) -> dict[str, str]:
    """The columns that are named as parts of a date, by part."""
    frame = sheet.frame
    parts = {
        part: name
        for part, pattern in PARTS.items()
        for name in filter(re.compile(pattern, re.I).fullmatch, reversed(frame.columns))
        if not reading.asks_for(name) or part in ("year", "month", "day")
    }
    for part in SECONDS.keys() & parts.keys():  # hr may be a heart rate, and min a minimum
        column = frame[parts[part]].dropna()
        if column.dtype.kind not in "iuf" or not _fits(column, part).mean() > 0.99:
            del parts[part]
    return parts


def _day_parts(parts: dict[str, str]) -> list[str]:
    """The hour, then the minute, then the second, as far as there are such columns."""
    names = [parts.get(part, "") for part in SECONDS]
    return names[: [*names, ""].index("")]


def _from_calendar(sheet: Sheet, parts: dict[str, str], counters: list[str]) -> Time:
    year, month = _take(parts["year"], sheet, counters), sheet.frame.pop(parts["month"])
    if month.dtype.kind not in "iuf":
        month = month.map(lambda cell: MONTHS.get(str(cell).strip()[:3].lower(), cell))
    day = sheet.frame.pop(parts["day"]) if "day" in parts else 1
    numbers = pd.DataFrame({"year": year, "month": month, "day": day})
    days = pd.to_datetime(numbers.apply(pd.to_numeric, errors="coerce"), errors="coerce")
    if days.isna().any():
        names = [parts[part] for part in ("year", "month", "day") if part in parts]
        raise sheet.refusal(f"{', '.join(names)} make no date. Correct them.", days.isna())
    return Time("date", days)


def _is_time_of_day(column: pd.Series, first: str) -> bool:
    """18.00.00 could be a date too, but for its month."""
    if not TIME_OF_DAY.fullmatch(first):
        return False
    minutes = (str(cell).strip().split(".")[1:2] for cell in column.dropna().iloc[:1000])
    return not DATE.match(first) or any(not "01" <= m[0] <= "12" for m in minutes if m)


def _holds_numbered_dates(name: str, frame: pd.DataFrame, reading: Reading) -> bool:
    is_named = TIME_WORD.search(name) and not reading.asks_for(name)
    if not (is_named or name == frame.columns[0]) or frame[name].dtype.kind not in "iuf":
        return False
    start = frame[name].dropna().iloc[:1000]
    if start.empty:
        return False
    found = dates.from_numbers(start, may_be_days=name.lower().startswith("dat"))
    # Under another name, any large measurement could pass for Unix time.
    return found is not None and bool(
        is_named or (found.dt.tz is None and start.min() > 1e7 and start.nunique() > 1)
    )
