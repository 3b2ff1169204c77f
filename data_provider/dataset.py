"""A table with its split, its scaler and its calendar: all that an experiment reads."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Calendar, Stamps
from data_provider.scaler import Scaler
from data_provider.splits import Borders
from data_provider.table import Table


@dataclass(frozen=True)
class Dataset:
    table: Table
    borders: Borders
    scaler: Scaler
    calendar: Calendar | None  # None for a model that goes by row number

    @classmethod
    def fit(cls, table: Table, borders: Borders) -> Self:
        """Whatever is fitted is fitted on the train rows."""
        return cls(table, borders, Scaler.fit(table.values[: borders.train]), table.time.calendar)

    def whole(self) -> Self:
        """For a refit on all rows: there is no test part, and the newest rows validate."""
        rows, held_out = len(self.table), self.borders.val - self.borders.train
        borders = Borders(rows - held_out, rows, rows)
        return replace(self, borders=borders, scaler=Scaler.fit(self.table.values))

    def continued(self, rows: slice, ahead: int) -> Self:
        """`rows`, as inputs, and then `ahead` rows whose values are still to come."""
        values = np.pad(self.table.values[rows], ((0, ahead), (0, 0)), constant_values=np.nan)
        if np.isnan(values[0]).any():
            values[0] = self.filled[rows][0]
        table = replace(self.table, values=values, time=self.table.time.continued(rows, ahead))
        return replace(self, table=table)

    def describe(self) -> dict[str, Any]:
        """What identifies this data, as checkpoints and results store it."""
        is_same = np.fmin.reduce(self.table.values) == np.fmax.reduce(self.table.values)
        return {
            "name": self.table.name,
            "checksum": self.table.checksum,
            "rows": len(self.table),
            "missing": self.missing,
            "borders": list(self.borders),
            "time_step": self.calendar and self.calendar.time_step(),
            "calendar": self.calendar and asdict(self.calendar),
            "utc": self.table.time.in_utc,
            "last_stamp": str(self.table.time.points[-1]) if self.calendar else None,
            "columns": list(self.table.columns),
            "constant": [
                name for name, same in zip(self.table.columns, is_same, strict=True) if same
            ],
        }

    @cached_property
    def missing(self) -> int:
        return int(np.isnan(self.table.values).sum())

    def scaled(self, rows: slice) -> NDArray[np.float32]:
        """`[rows, C]`, as inputs: a missing value is the last one before it, or else the mean."""
        return self.scaler.transform(self.filled[rows])

    def truth(self, rows: slice) -> NDArray[np.float32] | None:
        """`[rows, C]`, as targets: a missing value is NaN. None if these rows lack no value."""
        values = self.table.values[rows]
        return self.scaler.transform(values) if self.missing and np.isnan(values).any() else None

    def scored_starts(self, rows: slice, L: int, H: int, targets: slice) -> NDArray[np.intp]:
        """The windows within `rows` that have a target, by their first row among those."""
        values = self.table.values[rows, targets][L:]
        if not self.missing:
            return np.arange(len(values) - H + 1)
        so_far = np.append(0, (~np.isnan(values).all(axis=1)).cumsum())
        return np.flatnonzero(so_far[H:] > so_far[:-H])

    def stamps(self, rows: slice) -> Stamps | None:
        """By the local clock."""
        return self.table.time.local[rows] if self.calendar else None

    def clock(self, rows: slice) -> NDArray[np.int64] | None:
        return self.calendar.clock(self.table.time.local[rows]) if self.calendar else None

    def clock_shifts(self, rows: slice) -> NDArray[np.int64] | None:
        """The steps by which the clock has been put forward. None if it is never changed."""
        offsets = self.table.time.offsets
        if offsets is None or (offsets[rows] == offsets[rows][0]).all():
            return None
        clock = self.clock(rows)
        return None if clock is None else clock - clock[0] - np.arange(len(clock))

    @cached_property
    def filled(self) -> NDArray[np.float64]:
        if not self.missing:
            return self.table.values
        filled = pd.DataFrame(self.table.values, copy=False).ffill().to_numpy()
        return np.where(np.isnan(filled), self.scaler.mean, filled)
