"""Series of any lengths under one schema. A wide table is a panel of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Integers
from data_provider.errors import InputError, listing
from data_provider.names import match
from data_provider.reader.file_format import FileFormat
from data_provider.schema import Schema
from data_provider.series import Mask, Series, name_some
from data_provider.timeline import Timeline

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Panel:
    """Each series has a row for every step from its first to its last. NaN is a missing value."""

    name: str
    schema: Schema
    values: Values  # [rows, channels]
    known: Values  # [rows, known inputs], with a text as the number of its category
    series: Series
    time: Timeline  # from the first step of any series to the last
    checksum: str = ""
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    format: FileFormat = field(default_factory=FileFormat)  # to read a later file in the same way
    file_order: tuple[str, ...] = ()  # of the channels, before any were chosen or moved
    leaders: Mapping[str, str] = field(default_factory=dict)  # by follower, where they are known
    path: Path | None = None  # of the file that it was read from

    @classmethod
    def wide(cls, name: str, columns: Sequence[str], values: Values, time: Timeline) -> Self:
        schema = Schema(tuple(columns), calendar=time.calendar)
        series, order = Series.single(len(values)), tuple(columns)
        return cls(name, schema, values, values[:, :0], series, time, file_order=order)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.channels

    @property
    def targets(self) -> Values:
        return self.values[:, self.schema.target_channels]

    def has_target(self) -> Mask:
        """`[rows]`: whether any target has a value."""
        return ~np.isnan(self.targets).all(axis=1)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def cut(self, first: Integers | int, end: Integers | int) -> Self:
        """Each series' rows from `first` to `end`. Outside its own, they are empty.

        A series that has no row left is left out.
        """
        old = self.series
        first, end, _ = np.broadcast_arrays(first, end, old.lengths)
        if not first.any() and np.array_equal(end, old.lengths):
            return self
        kept = end > first
        series = replace(old, lengths=end - first, starts=old.starts + first).take(kept)
        rows: Any = series.positions((old.offsets + first)[kept])
        is_beyond = rows >= series.spread((old.offsets + old.lengths)[kept])
        is_beyond |= rows < series.spread(old.offsets[kept])
        if len(series) == 1 and not is_beyond.any():
            rows = slice(rows[0], rows[-1] + 1)  # which copies nothing

        def taken(table: Values) -> Values:
            if isinstance(rows, slice):
                return table[rows]
            part = table[rows.clip(0, len(table) - 1)]
            part[is_beyond] = np.nan
            return part

        start, stop = series.starts.min(), series.ends.max()
        time = self.time.continued(slice(None), max(stop - len(self.time), 0))
        return replace(
            self,
            values=taken(self.values),
            known=taken(self.known),
            series=replace(series, starts=series.starts - start),
            time=time.continued(slice(start, stop)),
        )

    def take(self, chosen: Mask) -> Self:
        """Some of the series."""
        return self.cut(0, self.series.lengths * chosen)

    def after_zeros(self, counts: Integers) -> Self:
        """Each series with up to so many rows of zeros first, as far back as the timeline goes."""
        counts = counts.clip(0, self.series.starts)
        panel = self.cut(-counts, self.series.lengths)
        panel.values[replace(panel.series, lengths=counts).positions(panel.series.offsets)] = 0
        return panel

    def history(self, ahead: int = 0, least_planned: int = 0) -> Self:
        """Without the last rows whose targets are still to come, and then with `ahead` more.

        Those are the rows that all series which end together leave empty, if there are
        `least_planned` of them. Any other empty target is missing. A series with ids starts at its
        first target, and is left out if it has none.
        """
        series = self.series
        first, end = series.extents(self.has_target())
        if not (has_value := end > 0).any():
            raise InputError(
                f"{self.name} has no value of {listing(self.schema.targets)}. "
                "Check --target, --columns and --na_values."
            )
        empty = (
            pd.Series(series.lengths - end).where(has_value).groupby(series.ends).transform("min")
        )
        planned = empty.where(empty >= least_planned, 0).to_numpy(np.int64)
        panel = self.cut(
            first * bool(self.schema.ids), (series.lengths - planned + ahead) * has_value
        )
        if not has_value.all():
            names = name_some(series.labels[~has_value])
            return panel.noting(f"not forecast, as they have no value: {names}")
        if planned.any() and not self.schema.known:
            return panel.noting(
                f"the last {planned.max():,} row(s) have no value to go by, and were left out"
            )
        return panel

    def select(self, columns: Sequence[str], n_past: int = 0) -> Self:
        """These channels, of which the first `n_past` are inputs alone."""
        found, missing = match(columns, self.columns)
        if missing:
            hint = " To make a channel of each series, add --layout wide." * bool(
                self.schema.ids and match(missing[:1], self.series.names())[0]
            )
            raise InputError(
                f"{self.name} has no channel {listing(missing)}. "
                f"It has {listing(self.columns)}.{hint}"
            )
        schema = replace(self.schema, past=tuple(found[:n_past]), targets=tuple(found[n_past:]))
        if schema.channels == self.columns:
            return replace(self, schema=schema)
        position = {name: i for i, name in enumerate(self.columns)}
        return replace(self, schema=schema, values=self.values[:, [position[n] for n in found]])

    def for_features(
        self, features: str, targets: Sequence[str] | None, *, keep_order: bool
    ) -> Self:
        """The channels that `--features` reads, with the targets last.

        `keep_order` leaves the file's order alone where every channel is forecast.
        """
        alone = self.select(targets or ["OT" if "OT" in self.columns else self.columns[-1]])
        if features == "S":
            return alone
        if features == "M" and keep_order:
            return self
        others = [name for name in self.columns if name not in alone.columns]
        return self.select([*others, *alone.columns], len(others) * (features == "MS"))

    def ranges(self) -> Values:
        """`[2, S, C]`: each series' lowest and highest values."""
        return np.stack([self.series.reduce(how, self.values) for how in (np.fmin, np.fmax)])

    def changes(self, lag: int) -> Values:
        """`[rows, C]`: each value less the one `lag` steps before. NaN where there is none."""
        change, series = np.empty_like(self.values), self.series
        np.subtract(self.values[lag:], self.values[:-lag], out=change[lag:])
        opening = replace(series, lengths=series.lengths.clip(max=lag))
        change[opening.positions(series.offsets)] = np.nan
        return change

    def filled(self, rows: Values, first: Values | float) -> Values:
        """`rows`, where a missing value is the one before it. `first` `[S, ...]` opens a series."""
        if not np.isnan(rows).any():
            return rows
        rows, offsets = rows.copy(), self.series.offsets
        rows[offsets] = np.where(np.isnan(rows[offsets]), first, rows[offsets])
        return pd.DataFrame(rows, copy=False).ffill().to_numpy()
