"""Columns that only count rows or time."""

import re

import numpy as np
import pandas as pd

from data_provider.reader.reading import Reading, Sheet

INDEX = re.compile(r"unnamed: 0(\.\d+)?|#|index|idx|level_0|record|instant|no|nr|id|row", re.I)
COUNTER = re.compile(r"unnamed: 0|#|date|datum|datetime|time[ _]?stamp|unix|epoch", re.I)
# A measurement could have one of these names too. A capital T is a temperature.
MAYBE_COUNTER = re.compile(
    rf"t|(?i:time|ts|ds|step|period|year|month|week|day|hour|{INDEX.pattern})"
)
UNIT = re.compile(r"\s*[(\[].*|_(m?s|sec)$")
ROWS_TO_JUDGE_BY, LEAST_ROWS = 100, 20


def named_counters(sheet: Sheet, reading: Reading) -> list[str]:
    """A saved index, or a time in plain numbers."""
    return [
        name
        for name, kind in zip(sheet.frame.columns, sheet.frame.dtypes, strict=True)
        if kind.kind in "iuf"
        and (name == sheet.index or _is_counter(name, sheet.frame))
        and not reading.asks_for(name)
    ]


def row_counters(numbers: pd.DataFrame, reading: Reading, series: int) -> list[str]:
    """Columns of any name that have each whole number of a range once, or once for each series."""
    start = numbers.iloc[:ROWS_TO_JUDGE_BY].to_numpy(np.float64, na_value=np.nan)
    whole = numbers.columns[(start.round() == start).mean(axis=0) > 0.9]
    counters = [n for n in whole if _numbers_rows(numbers[n], series) and not reading.asks_for(n)]
    return counters if len(counters) < numbers.shape[1] else []


def _numbers_rows(column: pd.Series, series: int) -> bool:
    least = max(LEAST_ROWS, 0.9 * len(column) / series)
    if not least <= float(column.max()) - float(column.min()) + 1 <= 2 * len(column):
        return False
    values, counts = np.unique(column.dropna().to_numpy(np.float64), return_counts=True)
    is_dense = len(values) >= least and (np.diff(values) == 1).mean() > 0.9
    return bool(is_dense and counts.max() <= series + 1)  # a row may be repeated


def _is_counter(name: str, frame: pd.DataFrame) -> bool:
    if COUNTER.fullmatch(bare := UNIT.sub("", name)):
        return True
    if not MAYBE_COUNTER.fullmatch(bare):
        return False
    start = frame[name].iloc[:ROWS_TO_JUDGE_BY]
    return start.is_unique and (start.is_monotonic_increasing or start.is_monotonic_decreasing)
