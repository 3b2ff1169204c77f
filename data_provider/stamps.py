"""Find a table's time column, read its dates and check their order."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from data_provider.errors import InputError

DATE = re.compile(r"\d+[-/. ]\w+[-/.,]+ ?\d+|\d{4}[-/]\d\d?$|\d+ \w{3,} \d{4}|\w{3,} \d+,? \d{4}")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
COUNTER_NAME = re.compile(
    r"(?<![a-z])(unnamed|index|idx|id|no|row|step|t|time|timestamp|date|datetime|ds|epoch|unix"
    r"|year|month|week|day|hour)(?![a-z])|^#$",
    re.IGNORECASE,
)


def take_stamps(frame: pd.DataFrame, file: str, date_format: str | None) -> pd.Series | None:
    """Remove the time column from `frame`, and return it as dates: in UTC, if it has offsets."""
    texts = frame.select_dtypes(exclude=["number", "bool"])
    first = {name: str(texts[name].dropna().iloc[0]) for name in texts.columns}
    name = next((name for name, cell in first.items() if DATE.match(cell)), None)
    if name is None and date_format is None:
        return None
    text = frame.pop(name or frame.columns[0])
    if text.isna().any():
        raise InputError(
            f"{file}, line {_first_line(text.isna())}: column {text.name!r} has no date. "
            "Fill it in, or remove the row."
        )
    text = text.astype(str).str.strip()
    if hours := next(
        (n for n, cell in first.items() if n in frame and TIME_OF_DAY.match(cell)), ""
    ):
        text = text.str.cat(frame.pop(hours).astype(str).str.strip(), sep=" ")
    return _parse(text, [date_format] if date_format else _formats(text.iloc[0]), file)


def _formats(example: str) -> list[str]:
    """The formats that a date could be in: two, where day and month could be either way round."""
    year_first = bool(re.match(r"\d{4}", example))
    # pandas guesses neither a two-digit year nor an hour that AM or PM shifts.
    example, short_year = re.subn(r"^(\d\d?[-/.]\w+[-/.])\d\d\b", r"\g<1>2024", example)
    example = re.sub(r"\d\d?(:[\d:.]+ ?)[AP]M", r"11\1AM", example, flags=re.IGNORECASE)
    with warnings.catch_warnings(action="ignore"):  # it warns where only one order fits
        guesses = {guess_datetime_format(example, dayfirst=d) for d in {False, not year_first}}
    formats = sorted(g.replace("%Y", "%y") if short_year else g for g in guesses if g)
    return ["ISO8601", *formats] if year_first else formats


def _parse(text: pd.Series, formats: list[str], file: str) -> pd.Series:
    """Dates in the one reading that fits the whole column."""
    try:
        readings = [pd.to_datetime(text, format=f, errors="coerce", utc=True) for f in formats]
    except (ValueError, re.error) as error:
        raise InputError(f"--date_format {formats[0]!r} is not a date format: {error}") from None
    fitting = [
        (f, dates) for f, dates in zip(formats, readings, strict=True) if dates.notna().all()
    ]
    if not fitting:
        line = max((_first_line(dates.isna()) for dates in readings), default=text.index[0])
        raise InputError(
            f"{file}, line {line}: cannot read {text[line][:40]!r} in column {text.name!r} as a "
            "date. Correct it, or give the column's format, such as --date_format '%d/%m/%y %H:%M'."
        )
    (first, dates), (last, other) = fitting[0], fitting[-1]
    if not dates.equals(other):
        example = text[_first_line(dates != other)]
        raise InputError(
            f"{file}: dates such as {example!r} could have the day or the month first. "
            f"Say which, with --date_format {first!r} or --date_format {last!r}."
        )
    return dates.dt.tz_localize(None)


def is_newest_first(stamps: pd.Series, file: str) -> bool:
    """Which way time runs. It has to run one way, through one series."""
    steps = stamps.diff().iloc[1:].dt.total_seconds()
    if len(steps) and (steps == 0).mean() > 0.25:
        raise InputError(
            f"{file}, line {_first_line(steps == 0)}: many rows repeat the time of the row before. "
            "Use one row per time step, and give each series a column of its own."
        )
    newest_first = bool((steps < 0).mean() > 0.5)
    if (against := steps > 0 if newest_first else steps < 0).any():
        line = _first_line(against)
        raise InputError(
            f"{file}, line {line}: the time {stamps[line]} is out of order. Sort the rows by time "
            "(in UTC, if the clocks change), and give each series a column of its own."
        )
    return newest_first


def is_counter(column: pd.Series) -> bool:
    """A saved index or a time in plain numbers: named like one, and always moving one way."""
    return (
        bool(COUNTER_NAME.search(str(column.name)))
        and pd.api.types.is_numeric_dtype(column)
        and (column.is_monotonic_increasing or column.is_monotonic_decreasing)
        and column.nunique() > max(1, len(column) / 2)
    )


def _first_line(where: pd.Series) -> int:
    return int(where.index[where.argmax()])
