"""Columns that only number the rows, or only repeat their time."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from data_provider.calendars import Integers
from data_provider.reader.sheet import Sheet

# No measurement has these names. One could have the others, so its values have to bear them out.
SAVED_INDEX = re.compile(r"unnamed: 0(\.\d+)?|#|(row|record)[ _]?(id|no|num\w*)", re.I)
MAYBE_INDEX = re.compile("index|idx|level_0|record|instant|no|nr|id|row|line", re.I)
TIME = re.compile(r"date|datum|datetime|time[ _]?stamp|unix|epoch", re.I)
MAYBE_TIME = re.compile(r"t|(?i:time|ts|ds|step|period|year|month|week|day|hour)")  # T is heat
UNIT = re.compile(r"\s*[(\[].*|_(m?s|sec)$")
NO_ACCIDENT = 20  # rows that go 1, 2, 3


def saved_indices(sheet: Sheet) -> list[str]:
    return [
        name
        for name in sheet.numeric
        if SAVED_INDEX.fullmatch(name)
        or name in sheet.record_numbers
        or (MAYBE_INDEX.fullmatch(name) and _counts(sheet.frame[name].dropna().diff()[1:]))
    ]


def names_time(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(UNIT.sub("", name)))


def find_counters(
    sheet: Sheet, names: Sequence[str], series: Integers, time: pd.Series | None
) -> list[str]:
    """Those of `names` that go 1, 2, 3, or that are named as a count and move as one."""
    frame, indices, numeric = sheet.frame, saved_indices(sheet), set(sheet.numeric)
    names = [name for name in names if name in numeric]
    starts = frame[names].iloc[:NO_ACCIDENT].to_numpy(np.float64, na_value=np.nan)
    are_whole = (starts.round() == starts).all(axis=0) & (
        starts.max(0) < starts.min(0) + len(frame)
    )

    def steps(name: str) -> Iterator[pd.Series]:
        """From row to row, and from time to time in each series."""
        rows = pd.DataFrame({"series": series, "value": frame[name].astype(float)})
        yield rows["value"].diff()[1:]
        rows = rows if time is None else rows.iloc[np.argsort(time.to_numpy(), kind="stable")]
        yield rows.groupby("series")["value"].diff()[rows["series"].duplicated()]

    def is_counter(name: str, *, is_whole: bool) -> bool:
        if name in indices or name == sheet.index or names_time(name, TIME):
            return True
        if time is not None and names_time(name, MAYBE_TIME):
            return any((each > 0).all() and len(each) for each in steps(name))
        if not is_whole or len(frame) < NO_ACCIDENT:
            return False
        is_likely = MAYBE_INDEX.fullmatch(name) or frame[name].min() in (0, 1)
        return (
            bool(is_likely)
            and _counts(np.diff(np.unique(frame[name])))
            and any(map(_counts, steps(name)))
        )

    return [n for n, whole in zip(names, are_whole, strict=True) if is_counter(n, is_whole=whole)]


def _counts(steps: pd.Series | Integers) -> bool:
    return bool(len(steps) and ((steps == 1).all() or (steps == -1).all()))
