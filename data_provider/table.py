"""A clean multivariate series, whatever it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from data_provider.errors import InputError, listing
from data_provider.names import match
from data_provider.reader.file_format import FileFormat
from data_provider.timeline import Timeline


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    values: NDArray[np.float64]  # [rows, C], oldest first, with NaN where a value is missing
    time: Timeline
    checksum: str
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    format: FileFormat = field(default_factory=FileFormat)  # to read a later file in the same way
    file_order: tuple[str, ...] = ()  # of the channels, before any were chosen or moved
    leaders: Mapping[str, str] = field(default_factory=dict)  # by follower, where they are known
    path: Path | None = None  # of the file that it was read from

    def __len__(self) -> int:
        return len(self.values)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def until_last_value(self, channels: slice = slice(None)) -> Self:
        """Rows at the end that have no value are no history."""
        values = self.values[:, channels]
        if not np.isnan(values[-1]).all() or np.isnan(values).all():
            return self
        rows = slice(np.flatnonzero(~np.isnan(values).all(axis=1))[-1] + 1)
        table = replace(self, values=self.values[rows], time=self.time.continued(rows))
        return table.noting(
            f"the last {len(self) - len(table):,} row(s) have no value, and were left out"
        )

    def select(self, columns: Sequence[str]) -> Self:
        found, missing = match(columns, self.columns)
        if missing:
            raise InputError(
                f"{self.name} has no channel {listing(missing)}. It has {listing(self.columns)}."
            )
        if tuple(found) == self.columns:
            return self
        position = {name: i for i, name in enumerate(self.columns)}
        return replace(
            self, columns=tuple(found), values=self.values[:, [position[n] for n in found]]
        )

    def for_features(self, features: str, target: str | None, *, keep_order: bool) -> Self:
        """The columns that `--features` reads, with the target last.

        `keep_order` leaves the file's order alone where every column is forecast.
        """
        if target is None:
            target = "OT" if "OT" in self.columns else self.columns[-1]
        alone = self.select([target])
        if features == "S":
            return alone
        if features == "M" and keep_order:
            return self
        return self.select([*(n for n in self.columns if n not in alone.columns), *alone.columns])
