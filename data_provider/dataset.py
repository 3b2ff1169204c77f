"""A panel with its split and its scaling: all that a model is fitted and tested on."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from data_provider.calendars import Calendar, Integers
from data_provider.panel import Panel, Values
from data_provider.scaler import Scaler
from data_provider.splits import Borders


@dataclass(frozen=True)
class Dataset:
    panel: Panel
    cutoffs: Integers  # [3, S]: the rows of each series at which train, validation and test end
    scaler: Scaler  # [S, C]
    is_plain: bool = True  # one series, with room for whole windows in every part
    test_windows: int | None = None  # at most, if a sample is tested

    @classmethod
    def fit(cls, panel: Panel, cutoffs: Integers, *, is_plain: bool = True) -> Self:
        """Whatever is fitted is fitted on the train rows."""
        return cls(panel, cutoffs, _scaler(panel, cutoffs[0]), is_plain)

    def whole(self) -> Self:
        """For a refit on all rows: there is no test part, and the newest rows validate."""
        rows, held_out = self.panel.series.lengths, self.cutoffs[1] - self.cutoffs[0]
        cutoffs = np.stack([rows - held_out, rows, rows])
        return replace(self, cutoffs=cutoffs, scaler=_scaler(self.panel, rows))

    def longest(self) -> Self:
        """The longest series alone, for what needs unbroken rows."""
        series = self.panel.series
        if len(series) == 1:
            return self
        chosen = np.arange(len(series)) == series.lengths.argmax()
        return type(self)(self.panel.take(chosen), self.cutoffs[:, chosen], self.scaler[chosen])

    @property
    def borders(self) -> Borders:
        """Of one series. Of several, their sums."""
        return Borders(*self.cutoffs.sum(axis=1).tolist())

    @property
    def calendar(self) -> Calendar | None:
        return self.panel.schema.calendar

    @property
    def targets(self) -> slice:
        return self.panel.schema.target_channels

    def describe(self) -> dict[str, Any]:
        """What identifies this data, as checkpoints and results store it."""
        panel, (low, high) = self.panel, self.panel.ranges()
        is_same = np.fmin.reduce(low) == np.fmax.reduce(high)
        return {
            "name": panel.name,
            "checksum": panel.checksum,
            "rows": len(panel),
            "series": len(panel.series),
            "missing": self.missing,
            "borders": list(self.borders),
            "time_step": self.calendar and self.calendar.time_step(),
            "calendar": self.calendar and asdict(self.calendar),
            "utc": panel.time.in_utc,
            "last_stamp": str(panel.time.points[-1]) if self.calendar else None,
            "columns": list(panel.columns),
            "constant": [name for name, same in zip(panel.columns, is_same, strict=True) if same],
        }

    @cached_property
    def missing(self) -> int:
        return int(np.isnan(self.panel.values).sum())

    def scaled(self, rows: slice = slice(None)) -> NDArray[np.float32]:
        """`[rows, C]`, as inputs: a missing value is the last one before it, or else the mean."""
        return self._scale(self._filled, rows)

    def truth(self, rows: slice = slice(None)) -> NDArray[np.float32] | None:
        """`[rows, C]`, as targets: a missing value is NaN. None if these rows lack no value."""
        lacks_some = self.missing and np.isnan(self.panel.values[rows]).any()
        return self._scale(self.panel.values, rows) if lacks_some else None

    @cached_property
    def known(self) -> NDArray[np.float32]:
        """`[rows, known]`. A gap repeats the row before, so a price stays with its promotion."""
        schema, known = self.panel.schema, self.panel.known
        is_text = np.array(schema.levels(schema.known), dtype=bool)
        means = np.ma.masked_invalid(known).mean(axis=0).filled(0) if known.size else 0.0
        return self.panel.filled(known, np.where(is_text, 0, means)).astype(np.float32)

    def clock(self) -> Integers | None:
        """For each step of the timeline."""
        return self.panel.time.clock(self.calendar) if self.panel.schema.has_clock else None

    @cached_property
    def _filled(self) -> Values:
        panel = self.panel
        return panel.filled(panel.values, self.scaler.mean) if self.missing else panel.values

    def _scale(self, values: Values, rows: slice) -> NDArray[np.float32]:
        if len(series := self.panel.series) == 1:
            return self.scaler.transform(values[rows])
        by_row = Scaler(series.spread(self.scaler.mean), series.spread(self.scaler.scale))
        return by_row.transform(values)[rows]


def _scaler(panel: Panel, ends: Integers) -> Scaler:
    learned = panel.cut(0, ends)
    if len(panel.series) > 1:
        return Scaler.fit_each(learned.values, learned.series)
    rows = learned.values
    if (is_late := (~np.isnan(rows)).sum(axis=0) < 2).any():  # then its later rows have to tell
        rows = np.where(
            is_late | (np.arange(len(panel)) < len(rows))[:, None], panel.values, np.nan
        )
    return Scaler.fit(rows)[None]
