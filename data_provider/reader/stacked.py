"""Several series in one file, with a column that says which each row belongs to.

Labels that explain repeated stamps prove that. Where a label only parts the rows as it would part
series, the user has to say.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Integers
from data_provider.errors import InputError
from data_provider.reader.counters import MAYBE_TIME
from data_provider.reader.file_format import FileOptions
from data_provider.reader.labels import (
    FEW_REPEATS,
    SAMPLED_COLUMNS,
    explaining,
    find_labels,
    is_named_as_id,
    numbered,
    recurring,
)
from data_provider.reader.sheet import Sheet, as_words, once
from data_provider.reader.time.parts import names_hour
from data_provider.reader.time.stamps import Time
from data_provider.series import SEPARATOR

MEASUREMENT = re.compile("sensor|meter|channel|variable", re.I)  # if it holds numbers
LEAST_ROWS = 10  # of a series
MOST_TURNS = 23  # more numbers in turn are the hours of a day, or its shorter steps
WAY_OUT = "If a column tells several series apart, name it with --id_column."


@dataclass(frozen=True)
class Channels:
    """One for each series and measurement, among values `[rows, measurements]`."""

    series: Integers  # [rows]
    ids: pd.Index  # the series' labels; none for a file of one series
    measurements: Sequence[str]

    @cached_property
    def names(self) -> list[str]:
        return [self.name(i) for i in range(max(len(self.ids), 1) * len(self.measurements))]

    def name(self, channel: int) -> str:
        series, column = divmod(channel, len(self.measurements))
        if not len(self.ids):
            return self.measurements[column]
        label = self.ids[series].replace(SEPARATOR, "_")
        return f"{label}_{self.measurements[column]}" if self.measurements[1:] else label

    def cells(self, channel: int) -> tuple[Any, int]:
        series, column = divmod(channel, len(self.measurements))
        if not len(self.ids):
            return slice(None), column
        order, offsets = self._rows
        return order[offsets[series] : offsets[series + 1]], column

    def ends(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """`[2, channels]`: the lowest and the highest value of each."""
        if not len(self.ids):
            return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
        groups = pd.DataFrame(values, copy=False).groupby(self.series)
        return np.array([groups.min(), groups.max()]).reshape(2, -1)

    @cached_property
    def _rows(self) -> tuple[Integers, Integers]:
        order = np.argsort(self.series, kind="stable")
        return order, np.append(0, np.bincount(self.series).cumsum())


class Ids(NamedTuple):
    series: Integers  # [rows]: the number of each one's series
    labels: pd.Index  # [S], as text; none for a file of one series
    typed: pd.DataFrame  # [S, ids]


@once
def read_ids(sheet: Sheet, names: tuple[str, ...], is_long: bool) -> Ids:
    """Series keep the file's order and spelling. As channels, they are sorted by name."""
    if not names:
        return Ids(np.zeros(len(sheet.frame), np.int64), pd.Index([]), pd.DataFrame(index=[0]))
    cells = {name: sheet.as_written(name) if is_long else sheet.frame[name] for name in names}
    groups = numbered(frame := pd.DataFrame(cells, copy=False), list(names)).to_numpy()
    firsts = frame.iloc[np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))]
    # The parser takes the label NA for a missing one.
    first, *more = (as_words(firsts[name]).replace("", "NA") for name in names)
    joined = (
        first.str.cat(pd.concat(more, axis=1), sep=SEPARATOR if is_long else "_") if more else first
    )
    numbers, labels = pd.factorize(joined, sort=not is_long)
    typed = firsts.iloc[np.unique(numbers, return_index=True)[1]].reset_index(drop=True)
    return Ids(numbers[groups], pd.Index(labels), typed)


def find_ids(
    sheet: Sheet, time: Time | None, options: FileOptions, taken: Sequence[str]
) -> list[str]:
    """`taken` are the columns of the time."""
    if options.id_column or sheet.ids:
        return sheet.named_by("id_column", options.id_column or sheet.ids)
    frame, labels = sheet.frame, find_labels(sheet, options, taken)
    numeric = [name for name in sheet.numeric if name not in taken][:SAMPLED_COLUMNS]
    numbers = frame[numeric].astype(float)
    unnamed = [n for n in numeric if n not in labels and not options.asks_for(n)]
    if time is not None and time.instants.duplicated().mean() > FEW_REPEATS:
        if found := explaining(frame[labels], time.instants):
            if clock := next(filter(names_hour, found), None):
                raise sheet.refusal(
                    f"column {clock!r} seems to hold the time of day. Write it as in 18:30. "
                    f"If it tells series apart, add --id_column {clock!r}."
                )
            return found
        for name in recurring(sheet, unnamed):
            if explaining(frame[[name]], time.instants):
                raise _question(sheet, name)
    for name in (*labels, *recurring(sheet, _like_labels(numbers[unnamed], time))):
        if _may_part(sheet, name, numbers.drop(columns=name, errors="ignore"), time):
            raise _question(sheet, name)
    if time is not None:  # no label, but the time starts again
        steps = time.instants.diff()
        stretches = (steps < steps.abs() * 0).cumsum()  # a zero of dates or of counts
        if 0 < stretches.max() < len(frame) / LEAST_ROWS and _interleave(stretches, time):
            order = np.argsort(time.instants.to_numpy(), kind="stable")
            if _values_follow(stretches.iloc[order], numbers.iloc[order]):
                raise sheet.refusal(f"column {time.name!r} starts again. {WAY_OUT}", stretches > 0)
    return []


def _like_labels(numbers: pd.DataFrame, time: Time | None) -> list[str]:
    """Numbers that take turns; or, without a time, that change just where a count starts again."""
    if time is not None:
        start = numbers.iloc[: LEAST_ROWS * MOST_TURNS]
        return [
            n
            for n in start.columns
            if time.is_dated and _takes_turns(numbered(start, [n]), MOST_TURNS)
        ]
    steps = numbers.diff()
    restarts = [
        steps[n] < 0 for n in steps.columns[((steps == 1).mean() > 0.9) & (steps < 0).any()]
    ]
    names = (name for name in numbers.columns if not MAYBE_TIME.fullmatch(name.lower()))
    return [name for name in names if any(map((steps[name].abs() > 0).equals, restarts))]


def _may_part(sheet: Sheet, name: str, numbers: pd.DataFrame, time: Time | None) -> bool:
    """Series whose stamps differ come in one block each, or take turns."""
    codes = numbered(sheet.frame, [name])
    changes = (codes.diff().iloc[1:] != 0).sum()
    in_blocks, in_turns = changes == codes.max(), changes > 0.3 * len(codes)
    if not (in_blocks or in_turns) or codes.value_counts().quantile(0.5, "lower") < LEAST_ROWS:
        return False
    is_measured = name not in sheet.texts and MEASUREMENT.fullmatch(name)
    is_named = name not in sheet.keys and is_named_as_id(sheet, name)
    if is_named and (in_blocks or not is_measured):
        return True
    if time is None or not time.is_dated:  # seven labels in turn are the weekdays
        if in_blocks or (codes.max() != 6 and _takes_turns(codes, len(codes))):
            return name not in sheet.keys
    elif in_blocks and _interleave(codes, time):
        return name not in sheet.keys or _values_follow(codes, numbers)
    else:
        by_hour = codes.groupby([time.values.dt.day_of_week, time.values.dt.hour])
        if in_turns and (by_hour.transform("median") == codes).mean() > 0.9:
            return False  # a weekday, a shift or a tariff
    return _values_follow(codes, numbers)


def _takes_turns(codes: pd.Series, most: int) -> bool:
    period = codes.max() + 1
    return bool(1 < period <= most and (codes == codes.shift(period)).mean() > 0.9)


def _interleave(codes: pd.Series, time: Time) -> bool:
    """Whether the labels alternate once the rows are in the order of time."""
    first_rows = np.unique(time.instants.to_numpy(), return_index=True)[1]
    return bool((np.diff(codes.to_numpy()[first_rows]) != 0).sum() > len(first_rows) / 4)


def _values_follow(codes: pd.Series, numbers: pd.DataFrame) -> bool:
    """Whether a column leaps where the label changes, as it hardly does under one label."""
    numbers = numbers.ffill()
    across = numbers.diff().abs()[codes.diff().abs() > 0].median()
    within = numbers.groupby(codes).diff().abs().quantile(0.99)
    return bool(((across > 2 * within) & (within > 0)).any())


def _question(sheet: Sheet, name: str) -> InputError:
    return sheet.refusal(
        f"column {name!r} seems to tell several series apart. If so, add --id_column {name!r}. "
        "If it is the hour, name it after the date in --time_column. If the rows are one series, "
        "add --id_column none."
    )
