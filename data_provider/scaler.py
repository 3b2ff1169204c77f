"""Standard scaling, per channel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scaler:
    """scikit-learn's `StandardScaler` as two arrays, which a checkpoint can hold as plain data."""

    mean: NDArray[np.float64]  # [C]
    scale: NDArray[np.float64]  # [C]

    @classmethod
    def fit(cls, rows: NDArray[np.float64]) -> Self:
        """Of the values that are not missing."""
        rows = np.asfortranarray(rows)  # so that a file's format has no say in a sum's last bits
        known = ~np.isnan(rows)
        where = True if known.all() else known
        mean, std = rows.mean(axis=0, where=where), rows.std(axis=0, where=where)
        constant = std <= len(rows) * np.finfo(np.float64).eps * np.abs(mean)  # rounding error
        return cls(mean, np.where(constant, 1.0, std))

    def transform(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        return ((rows - self.mean) / self.scale).astype(np.float32, order="C")
