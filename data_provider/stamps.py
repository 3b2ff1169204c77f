"""Find a table's time column and read its dates."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from data_provider.clock import count_irregular
from data_provider.errors import InputError
from data_provider.row_order import first_line

DATE = re.compile(
    r"\d+([-/.])\w+\1\d+|\d{4}[-/]\d\d?$|\d+ \w{3,} \d{4}|\w{3,} \d+,? \d{4}|\d{8}[ T]\d"
)
TIME_NAME = re.compile(r"date|datum|date[ _]?time|time|time[ _]?stamp|ds|month|quarter", re.I)
TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$")
SHORT_YEAR = re.compile(r"^(\d\d?([-/.])\w+\2)\d\d\b")
CALENDAR = ("year", "month", "day", "hour", "minute", "second")


def take_stamps(
    frame: pd.DataFrame, file: str, date_format: str | None
) -> tuple[pd.Series | None, bool]:
    """Remove the time from `frame`. Return it as dates, and whether offsets have made them UTC."""
    texts = frame.select_dtypes(exclude=["number", "bool"])
    first = {name: str(texts[name].dropna().iloc[0]) for name in texts.columns}
    names = [name for name, cell in first.items() if DATE.match(cell)]
    names += [name for name in first if TIME_NAME.fullmatch(name)]
    if date_format:  # it may describe dates that look like numbers
        names += [*filter(TIME_NAME.fullmatch, frame.columns), frame.columns[0]]
    if not names:
        return _take_calendar_columns(frame, file), False

    text = frame.pop(names[0])
    if text.isna().any():
        raise InputError(
            f"{file}, line {first_line(text.isna())}: column {text.name!r} has no date. "
            "Fill it in, or remove the row."
        )
    text = text.astype(str).str.strip()
    if hours := [name for name, cell in first.items() if name in frame and TIME_OF_DAY.match(cell)]:
        text = text.str.cat(frame.pop(hours[0]).astype(str).str.strip(), sep=" ", na_rep="?")
    formats = [date_format] if date_format else _formats(text.iloc[0])
    return _parse(text, formats, file), bool(OFFSET.search(text.iloc[0]))


def _take_calendar_columns(frame: pd.DataFrame, file: str) -> pd.Series | None:
    names = {name.lower(): name for name in frame.columns if name.lower() in CALENDAR}
    if not {"year", "month"} <= names.keys():
        return None
    parts = pd.DataFrame({"day": 1} | {part: frame.pop(name) for part, name in names.items()})
    dates = pd.to_datetime(parts.apply(pd.to_numeric, errors="coerce"), errors="coerce")
    dates.name = ", ".join(names.values())
    if dates.isna().any():
        raise InputError(
            f"{file}, line {first_line(dates.isna())}: {dates.name} make no date. Correct them."
        )
    return dates


def _formats(example: str) -> list[str]:
    """The formats that a date could be in: several, where its numbers could be in other orders."""
    year_first = bool(re.match(r"\d{4}", example))
    # pandas guesses neither a two-digit year nor an hour that AM or PM shifts.
    example = re.sub(r"\d\d?(:[\d:.]+ ?)[AP]M", r"11\1AM", example, flags=re.I)
    examples = [(example, False), (example, not year_first)]
    if short_year := SHORT_YEAR.match(example):
        year_last = SHORT_YEAR.sub(r"\g<1>2024", example)
        examples = [(year_last, False), (year_last, True), (f"20{example}", False)]
    with warnings.catch_warnings(action="ignore"):  # it warns where only one order fits
        guesses = {guess_datetime_format(text, dayfirst=order) for text, order in examples}
    formats = sorted(g.replace("%Y", "%y") if short_year else g for g in guesses if g)
    return ["ISO8601", *formats] if year_first else formats


def _parse(text: pd.Series, formats: list[str], file: str) -> pd.Series:
    """Dates in the reading that fits the whole column."""
    try:
        readings = {}
        for form in formats:
            dates = pd.to_datetime(text, format=form, errors="coerce", utc=True)
            readings[form] = dates.dt.tz_localize(None)
            if form == "ISO8601" and dates.notna().all():  # which has no other reading
                break
    except (ValueError, re.error) as error:
        raise InputError(f"--date_format {formats[0]!r} is not a date format: {error}") from None
    fitting = {form: dates for form, dates in readings.items() if dates.notna().all()}
    if not fitting:
        line = max((first_line(dates.isna()) for dates in readings.values()), default=text.index[0])
        raise InputError(
            f"{file}, line {line}: cannot read {text[line][:40]!r} in column {text.name!r} as a "
            "date. Correct it, or give the column's format, such as --date_format '%d/%m/%y %H:%M'."
        )
    dates, *others = fitting.values()
    return dates if all(map(dates.equals, others)) else _settle(fitting, text, file)


def _settle(fitting: dict[str, pd.Series], text: pd.Series, file: str) -> pd.Series:
    """Of readings that disagree, the one with even steps."""
    even = {f: d for f, d in fitting.items() if not count_irregular(d.sort_values().to_numpy())}
    dates, *others = (even or fitting).values()
    if not all(map(dates.equals, others)):
        choices = " or ".join(f"--date_format {form!r}" for form in even or fitting)
        raise InputError(
            f"{file}: the order of day and month is unclear in dates such as {text.iloc[-1]!r}. "
            f"Settle it with {choices}."
        )
    return dates
