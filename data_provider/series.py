"""Where each series of a panel lies, and what it is called."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Integers
from data_provider.errors import listing

Mask = Any  # an array of booleans. numpy types `any(axis=...)` as maybe a single one.
SEPARATOR = "\x1f"  # between the ids in a label


@dataclass(frozen=True)
class Series:
    """Their rows lie end to end. Every operation works on all S series at once."""

    lengths: Integers  # [S], none of them 0
    starts: Integers  # [S]: each one's first step on the panel's timeline
    labels: pd.Index = field(default_factory=lambda: pd.Index([""]))  # its ids, as text
    ids: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(index=[0]))  # as they came
    static: NDArray[np.float64] = field(default_factory=lambda: np.empty((1, 0)))  # [S, static]
    # [S]: from the timeline to its own stamps, where series differ in their weekday or their hour
    shifts: NDArray[np.timedelta64] | None = None

    @classmethod
    def single(cls, length: int) -> Self:
        return cls(np.array([length]), np.array([0]))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def offsets(self) -> Integers:
        """`[S]`: each one's first row."""
        return self.lengths.cumsum() - self.lengths

    @property
    def ends(self) -> Integers:
        """`[S]`: the step of the timeline that follows each one."""
        return self.starts + self.lengths

    def take(self, chosen: NDArray[Any] | slice) -> Self:
        """By a mask or by position."""
        return replace(
            self,
            lengths=self.lengths[chosen],
            starts=self.starts[chosen],
            labels=self.labels[chosen],
            ids=self.ids.iloc[chosen].reset_index(drop=True),
            static=self.static[chosen],
            shifts=None if self.shifts is None else self.shifts[chosen],
        )

    def spread(self, by_series: NDArray[Any]) -> NDArray[Any]:
        """`[S, ...]` to `[rows, ...]`, or to what broadcasts as that."""
        return by_series if len(self) == 1 else np.repeat(by_series, self.lengths, axis=0)

    def positions(self, first: Integers | int = 0) -> Integers:
        """`[rows]`: each series' rows, counted on from its `first`."""
        return np.arange(self.lengths.sum()) + self.spread(first - self.offsets)

    def last_rows(self, count: int) -> Integers:
        """`[S, count]`"""
        return (self.offsets + self.lengths)[:, None] + np.arange(-count, 0)

    def whose(self, rows: Integers) -> Integers:
        """The series that each of these rows lies in."""
        return np.searchsorted(self.offsets, rows, "right") - 1

    def reduce(self, how: np.ufunc, rows: NDArray[Any] | Mask) -> NDArray[Any]:
        """`[rows, ...]` to `[S, ...]`."""
        return how.reduce(rows)[None] if len(self) == 1 else how.reduceat(rows, self.offsets)

    def extents(self, has_value: Mask) -> tuple[Integers, Integers]:
        """Each one's first row that `has_value`, and the row after its last; or 0 and 0."""
        rows = np.append(np.flatnonzero(has_value), 0)
        first, end = np.searchsorted(rows[:-1], [self.offsets, self.offsets + self.lengths])
        return tuple(  # type: ignore[return-value]
            np.where(end > first, row - self.offsets, 0) for row in (rows[first], rows[end - 1] + 1)
        )

    def own_times(self, whose: Integers, times: pd.Index) -> pd.Index:
        """These times of the timeline, each as the series `whose` stamps it."""
        return times if self.shifts is None else (times + self.shifts[whose]).rename(times.name)

    def names(self) -> pd.Index:
        return readable(self.labels)


def readable(labels: pd.Index) -> pd.Index:
    return labels.str.replace(SEPARATOR, "_")


def name_some(labels: pd.Index) -> str:
    """For a message."""
    return listing(readable(labels).tolist())
