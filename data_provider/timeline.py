"""The time of a table's rows, and of the rows that would follow."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.clock import stamps_at


@dataclass(frozen=True)
class Timeline:
    name: str  # of the time column
    points: NDArray[Any]  # [rows]: stamps, or a count for a series without dates
    step: str | None = None  # of the stamps
    zone: tzinfo | None = None  # where the dates had offsets
    in_utc: bool = False  # or else the stamps are as the clock on the wall shows them

    def __len__(self) -> int:
        return len(self.points)

    @property
    def count_step(self) -> float | None:
        """The step of a count of time."""
        if self.step or self.points.dtype.kind != "f" or len(self) < 2:
            return None
        return float(self.points[-1] - self.points[0]) / (len(self) - 1)

    def continued(self, rows: slice, ahead: int) -> Self:
        """`rows`, and `ahead` more steps."""
        kept, steps = self.points[rows], np.arange(1, ahead + 1)
        if self.step:
            later = stamps_at(kept[-1], self.step, steps, like=self.points)
        else:
            later = kept[-1] + steps * (self.count_step or 1)
        return replace(self, points=np.concatenate([kept, later]))

    def index(self) -> pd.Index:
        """In the file's own time zone."""
        if not self.step:
            counts = self.points.round(9)
            return pd.Index(counts if (counts % 1).any() else counts.astype(int), name=self.name)
        index = pd.DatetimeIndex(self.points, name=self.name)
        if self.in_utc:
            return index.tz_localize("UTC").tz_convert(self.zone)
        return index.tz_localize(self.zone, np.ones(len(index), dtype=bool), "shift_forward")
