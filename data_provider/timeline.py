"""The time of a panel's steps, and of those that would follow."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Calendar, Integers, Stamps


@dataclass(frozen=True)
class Timeline:
    name: str  # of the time column
    points: NDArray[Any]  # [rows]: stamps, or a count for a series without dates
    calendar: Calendar | None = None  # of the stamps
    zone: tzinfo | None = None  # in which they are shown
    in_utc: bool = False  # whether the stamps are
    offsets: NDArray[np.timedelta64] | None = None  # [rows]: from a stamp to the local clock
    count_step: float = 1

    def __len__(self) -> int:
        return len(self.points)

    @property
    def local(self) -> Stamps:
        """The stamps by the clock that daily and weekly habits follow."""
        return self.points if self.offsets is None else self.points + self.offsets

    def continued(self, rows: slice, ahead: int = 0) -> Self:
        """`rows`, and `ahead` more steps."""
        kept, steps = self.points[rows], np.arange(1, ahead + 1)
        if not ahead:
            offsets = None if self.offsets is None else self.offsets[rows]
            return replace(self, points=kept, offsets=offsets)
        if self.calendar:
            later = self.calendar.stamps(self.calendar.places(kept[-1:]) + steps)
        else:
            later = kept[-1] + steps * self.count_step
        offsets = None
        if self.offsets is not None:
            offsets = np.pad(self.offsets[rows], (0, ahead), "edge")
            if self.zone:
                offsets[len(kept) :] = self._shown(later).tz_localize(None) - later
        return replace(self, points=np.concatenate([kept, later]), offsets=offsets)

    def clock(self, calendar: Calendar | None) -> Integers:
        """The steps of a model's `calendar` since 1970, or else those of a count since 0."""
        if calendar:
            return calendar.clock(self.local)
        return round(self.points[0] / self.count_step) + np.arange(len(self))

    def step_of(self, other: "Timeline") -> int:
        """The step of this timeline at which `other` starts."""
        firsts = np.array([self.points[0], other.points[0]])
        if self.calendar:
            return int(np.diff(self.calendar.places(firsts))[0])
        return round(np.diff(firsts)[0] / self.count_step)

    def index(self) -> pd.Index:
        """As the file would write it."""
        if not self.calendar:
            counts = self.points.round(9)
            return pd.Index(counts if (counts % 1).any() else counts.astype(int), name=self.name)
        return self._shown(self.points if self.in_utc else self.local)

    def _shown(self, stamps: Stamps) -> pd.DatetimeIndex:
        index = pd.DatetimeIndex(stamps, name=self.name)
        if self.in_utc:
            return index.tz_localize("UTC").tz_convert(self.zone)
        return index.tz_localize(self.zone, np.ones(len(index), dtype=bool), "shift_forward")
