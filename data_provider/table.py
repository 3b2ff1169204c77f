"""A clean multivariate series, whatever it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from data_provider.errors import InputError, listing


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    values: NDArray[np.float64]  # [rows, C], finite, oldest first
    stamps: NDArray[np.datetime64] | None  # [rows]; None for a series by row number
    checksum: str
    utc: bool = False  # whether the stamps had offsets, and so are in UTC and not in local time
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    leaders: Mapping[str, str] = field(default_factory=dict)  # by follower, where they are known
    path: Path | None = None  # of the file that it was read from

    def __len__(self) -> int:
        return len(self.values)

    def select(self, columns: Sequence[str]) -> Self:
        position = {name: i for i, name in enumerate(self.columns)}
        if missing := [name for name in columns if name not in position]:
            raise InputError(
                f"{self.name} has no channel {listing(missing)}. It has {listing(self.columns)}."
            )
        values = self.values[:, [position[name] for name in columns]]
        return replace(self, columns=tuple(columns), values=values)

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
        return self.select([*(name for name in self.columns if name != target), target])
