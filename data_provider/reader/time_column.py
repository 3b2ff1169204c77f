"""Which columns hold the time, and the time of each row."""

import re

import pandas as pd

from data_provider.errors import listing
from data_provider.reader import date_parts, dates
from data_provider.reader.counters import INDEX, named_counters
from data_provider.reader.labels import series_of
from data_provider.reader.numbers import MISSING
from data_provider.reader.reading import Reading, Sheet, Time, match
from data_provider.reader.time_of_day import (
    SAMPLE,
    is_time_of_day,
    join_am_and_pm,
    with_late_midnights,
    with_time_of_day,
)

TIME_NAME = re.compile(r"date|datum|date[ _]?time|time|time[ _]?stamp|ds|month|quarter", re.I)
TIME_WORD = re.compile(
    r"(^|[^a-z])((date|unix)?time(stamp)?|date|datum|zeit|epoch|unix|ts|yyyymm(dd)?)($|[^a-z])"
    r"|^(ds|dt|t|day|period|ym|(year[ _]?)?(month|week))$|_at$"
)


def take_time(sheet: Sheet, reading: Reading) -> Time | None:
    """Take the time and the counters out of the sheet. None for a series by row number."""
    join_am_and_pm(sheet)
    named, counters = sheet.chosen("time_column", reading), named_counters(sheet, reading)
    day, finer = _find(sheet, reading) if named is None else _split(named, sheet.frame)
    time = None
    if day:
        _drop_empty_rows(sheet, day[0], counters)
        time = _from_column(sheet, day[0], reading) if len(day) == 1 else None
        time = time or Time("date", date_parts.take_days(sheet, day))
        time = with_time_of_day(time, sheet, finer, reading, is_named=named is not None)
        time = with_late_midnights(time, sheet) if time.is_dated else time
    if counters := [name for name in counters if name in sheet.frame]:
        # A saved index comes first, and says less about time than any counter after it.
        if time is None and named is None:
            _drop_empty_rows(sheet, counters[-1], counters)
            time = Time(counters[-1], sheet.frame[counters[-1]])
        sheet.notes.append(f"no channel, as a count of rows or of time: {listing(counters)}")
        sheet.frame = sheet.frame.drop(columns=counters)
    return time


def _split(names: list[str], frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The user's columns: those of the day, and those of the time of day."""
    first = frame[names[0]] if names[1:] else pd.Series(dtype=object)
    count = 3 if first.dtype.kind in "iuf" and first.max() < 10_000 else 1  # a year
    return names[:count], names[count:]


def _find(sheet: Sheet, reading: Reading) -> tuple[list[str], list[str]]:
    """The columns of the day, and those that may hold a time of day."""
    frame, texts, parts = sheet.frame, sheet.texts(), date_parts.find(sheet.frame, reading)
    clocks = [name for name, cell in texts.items() if is_time_of_day(frame[name], cell)]
    finer = clocks[:1] or date_parts.in_order(parts, date_parts.SECONDS)
    dated = [str(name) for name, kind in frame.dtypes.items() if kind.kind == "M"]
    dated += [name for name, cell in texts.items() if name not in clocks and dates.is_date(cell)]
    day = date_parts.in_order(parts, date_parts.DAY)
    if len(day) > 1 and all(frame[name].nunique() == 1 for name in dated):
        return day, finer
    dated += [name for name in frame.columns if _holds_numbered_dates(name, frame, reading)]
    if dated:
        sheet.settled["dated_by"] = _likeliest(dated, sheet, reading, has_finer=bool(finer))
        return [sheet.settled["dated_by"]], finer
    # These are read to say what is wrong with them, or in the user's format.
    dated = [
        name for name, cell in texts.items() if dates.DATE_LIKE.match(cell) and name not in clocks
    ]
    dated += filter(TIME_NAME.fullmatch, texts)
    if reading.date_format:
        dated += [*filter(TIME_NAME.fullmatch, frame.columns), frame.columns[0]]
    return dated[:1], [name for name in finer if name not in dated[:1]]


def _likeliest(dated: list[str], sheet: Sheet, reading: Reading, *, has_finer: bool) -> str:
    """Training's; else one that is named as the time and can be it; else the finest."""

    def merit(name: str) -> tuple[bool, int]:
        count = (column := sheet.frame[name]).iloc[:SAMPLE].nunique()
        is_named = count > 1 and bool(TIME_NAME.fullmatch(name))
        # A date that a timestamp was cut down to does not tell the rows apart.
        is_whole = is_named and (has_finer or series_of(column, sheet, reading, dated) is not None)
        return is_whole, count

    dated = match([reading.earlier.get("dated_by", "")], dated)[0] or dated
    return max(dated, key=merit) if dated[1:] else dated[0]


def _drop_empty_rows(sheet: Sheet, name: str, counters: list[str]) -> None:
    """Every row needs a time in the column `name`, unless it has nothing but its number."""
    if (lacks := sheet.frame[name].isna()).any():
        numbering = sheet.frame.columns.isin(list(filter(INDEX.fullmatch, counters)))
        cells = sheet.frame.loc[lacks, ~numbering]
        is_filled = (cells.notna() & ~cells.isin(MISSING)).any(axis="columns")
        if is_filled.any() or lacks.all():
            problem = f"column {name!r} has no date. Fill it in, or remove the row."
            raise sheet.refusal(problem, is_filled)
        sheet.frame = sheet.frame[~lacks].copy()


def _from_column(sheet: Sheet, name: str, reading: Reading) -> Time:
    column, offsets = sheet.frame.pop(name), None
    label = "date" if name.startswith("Unnamed: ") else name
    if column.dtype.kind in "iuf" and not reading.date_format:
        found = dates.from_numbers(column)
        column = column if found is None else found
    elif column.dtype.kind != "M":
        text = column.convert_dtypes() if column.dtype.kind == "f" else column
        text, offsets = dates.split_offsets(text.astype(str).str.strip(), sheet)
        column = dates.from_text(text, sheet, reading)
    if column.dtype.kind == "M" and column.dt.tz is not None:
        local = column.dt.tz_localize(None)
        return Time(label, local, local - column.dt.tz_convert(None), column.dt.tz)
    return Time(label, column).at_offsets(offsets)


def _holds_numbered_dates(name: str, frame: pd.DataFrame, reading: Reading) -> bool:
    words = re.sub("([a-z])([A-Z])", r"\1_\2", name).lower()
    is_named = TIME_WORD.search(words) and not reading.asks_for(name)
    if not (is_named or name == frame.columns[0]) or frame[name].dtype.kind not in "iuf":
        return False
    if (start := frame[name].dropna().iloc[:SAMPLE]).empty:
        return False
    if (found := dates.from_numbers(start)) is None:
        return False
    if found.dt.tz is None:
        is_telling = start.min() > 1e7 or (start % 1).nunique() > 3  # 20240131, or times of day
        return bool(is_named or (is_telling and start.nunique() > 1))
    # Any large measurement could pass for Unix time, so that takes a name, and some order.
    steps = start.astype(float).diff()
    is_ordered = min((steps > 0).mean(), (steps < 0).mean()) < 0.1
    return bool(is_named and (is_ordered or TIME_NAME.fullmatch(name)))
