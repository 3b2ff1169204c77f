"""A time that is spread over columns such as year, month, day and hour."""

import calendar
import itertools
import re
from collections.abc import Iterable

import pandas as pd

from data_provider.reader.reading import Reading, Sheet

NAMES = {
    "year": "(?i:year|yr|#?yy|yyyy|jahr)",
    "month": "(?i:month|mo|mon|mnth|monat)|MM",
    "day": "(?i:day|dy|dd|tag)",
    "hour": "(?i:(hour|hr)([ _]?(end(ing)?|of.?day))?|hh|he|time|hhmm|stunde|heure|hora|uhrzeit)",
    "minute": "(?i:minute|min|mi)|mm",
    "second": "(?i:second|sec|ss)",
}
QUARTER = re.compile("quarter|qtr|quartal", re.I)
DAY, SECONDS = ("year", "month", "day"), {"hour": 3600, "minute": 60, "second": 1}
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


def find(frame: pd.DataFrame, reading: Reading) -> dict[str, str]:
    """The columns that are named as parts of a time, by part."""
    parts = {
        part: name
        for part, pattern in NAMES.items()
        for name in filter(re.compile(pattern).fullmatch, reversed(frame.columns))
        if part in DAY or not reading.asks_for(name)
    }
    for part in SECONDS.keys() & parts.keys():  # hr may be a heart rate, and min a minimum
        column = frame[parts[part]].dropna()
        if column.dtype.kind not in "iuf" or not _fits(column.astype(float), part).mean() > 0.99:
            del parts[part]
    if quarter := next(filter(QUARTER.fullmatch, frame.columns), None):
        parts.setdefault("month", quarter)
    return parts


def names_hour(name: str) -> bool:
    return bool(re.fullmatch(NAMES["hour"], name))


def in_order(parts: dict[str, str], wanted: Iterable[str]) -> list[str]:
    """The columns of the parts `wanted`, up to the first that has none."""
    return [parts[part] for part in itertools.takewhile(parts.__contains__, wanted)]


def take_days(sheet: Sheet, names: list[str]) -> pd.Series:
    """From the columns of the year, the month or quarter, and perhaps the day."""
    columns = {part: sheet.frame.pop(name) for part, name in zip(DAY, names, strict=False)}
    if QUARTER.fullmatch(str((month := columns["month"]).name)):
        columns["month"] = 3 * month.astype(str).str.extract(r"(\d+)")[0].astype(float) - 2
    elif month.dtype.kind not in "iuf":
        columns["month"] = month.map(lambda cell: MONTHS.get(str(cell).strip()[:3].lower(), cell))
    numbers = pd.DataFrame(columns).apply(pd.to_numeric, errors="coerce").astype(float)
    days = pd.to_datetime(numbers.assign(day=numbers.get("day", 1)), errors="coerce")
    if (is_wrong := days.isna() | (numbers["year"] < 1000)).any():
        problem = f"{', '.join(names)} make no date. Correct them; a year has four digits."
        raise sheet.refusal(problem, is_wrong)
    return days


def seconds(column: pd.Series, part: str, sheet: Sheet) -> pd.Series:
    if not (fits := _fits(column := column.astype(float), part)).all():
        problem = f"column {column.name!r} holds no {part}. Correct it, or write times as 18:30."
        raise sheet.refusal(problem, ~fits)
    if part == "hour" and column.max() > 24:
        return column // 100 * 3600 + column % 100 * 60
    return column * SECONDS[part]


def _fits(column: pd.Series, part: str) -> pd.Series:
    if part != "hour":
        return column.between(0, 60) & ((column % 1 == 0) | (part == "second"))
    if column.max() >= 1000:  # as in 0930
        return column.between(0, 2400) & (column % 100 < 60)
    return column.between(0, 24) & (column % 0.25 == 0)
