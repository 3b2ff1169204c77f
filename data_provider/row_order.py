"""Columns that only count rows or time, and the order that time gives to the rows."""

import re

import pandas as pd

from data_provider.errors import InputError

COUNTER = re.compile(r"unnamed: 0|#|index|idx|date|datum|datetime|time[ _]?stamp|unix|epoch", re.I)
# A measurement could have one of these names too. A capital T is a temperature.
MAYBE_COUNTER = re.compile(r"t|(?i:time|ts|ds|id|no|row|step|period|year|month|week|day|hour)")
UNIT = re.compile(r"\s*[(\[].*|_(m?s|sec)$")
ROWS_TO_JUDGE_BY = 100  # so that the test rows have no say in what the channels are


def is_counter(column: pd.Series) -> bool:
    """A saved index, or a time in plain numbers."""
    name, start = UNIT.sub("", str(column.name)), column.iloc[:ROWS_TO_JUDGE_BY]
    if not pd.api.types.is_numeric_dtype(column):
        return False
    if MAYBE_COUNTER.fullmatch(name):
        return start.is_unique and (start.is_monotonic_increasing or start.is_monotonic_decreasing)
    return bool(COUNTER.fullmatch(name))


def is_newest_first(time: pd.Series, file: str) -> bool:
    """Which way dates or a counter run. They have to run one way, through one series."""
    before = time.shift()
    repeats, falls, rises = time == before, time < before, time > before
    if repeats.mean() > 0.25:
        raise InputError(
            f"{file}, line {first_line(repeats)}: column {time.name!r} repeats itself, here and in "
            "many more rows. Put the date and the time of day into one column, and give each "
            "series a column of its own."
        )
    newest_first = bool(falls.sum() > rises.sum())
    if (against := rises if newest_first else falls).any():
        line = first_line(against)
        raise InputError(
            f"{file}, line {line}: {time[line]} in column {time.name!r} is out of order. Sort the "
            "rows by time (in UTC, if the clocks change), and give each series a column of its own."
        )
    return newest_first


def first_line(where: pd.Series) -> int:
    """Rows are indexed by their line in the file."""
    return int(where.index[int(where.argmax())])
