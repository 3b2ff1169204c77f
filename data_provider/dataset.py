"""A table with its split, its scaler and its time step: all that an experiment reads."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from data_provider.clock import clock, time_step
from data_provider.scaler import Scaler
from data_provider.splits import Borders
from data_provider.table import Table


@dataclass(frozen=True)
class Dataset:
    table: Table
    borders: Borders
    scaler: Scaler
    time_step: str | None  # None for a series by row number

    @classmethod
    def fit(cls, table: Table, borders: Borders) -> Self:
        """Whatever is fitted is fitted on the train rows."""
        train = borders.rows("train")
        step = None if table.stamps is None else time_step(table.stamps[train])
        return cls(table, borders, Scaler.fit(table.values[train]), step)

    def describe(self) -> dict[str, Any]:
        """What identifies this data, as checkpoints and results store it."""
        return {
            "name": self.table.name,
            "checksum": self.table.checksum,
            "rows": len(self.table),
            "borders": list(self.borders),
            "time_step": self.time_step,
            "utc": self.table.utc,
            "columns": list(self.table.columns),
        }

    def scaled(self, rows: slice) -> NDArray[np.float32]:
        return self.scaler.transform(self.table.values[rows])  # [rows, C]

    def clock(self, rows: slice) -> NDArray[np.int64] | None:
        if self.table.stamps is None or self.time_step is None:
            return None
        return clock(self.table.stamps[rows], self.time_step)
