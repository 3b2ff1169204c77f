"""Standard scaling, for each series and channel."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from data_provider.series import Series

EPSILON = np.finfo(np.float64).eps
PRIOR_ROWS = 2  # that the usual spread counts for, beside a series' own rows


@dataclass(frozen=True)
class Scaler:
    """scikit-learn's `StandardScaler` as two arrays, which a checkpoint can hold as plain data."""

    mean: NDArray[np.float64]  # [C], or [S, C]
    scale: NDArray[np.float64]

    @classmethod
    def fit(cls, rows: NDArray[np.float64]) -> Self:
        """`[C]`, of the values that are not missing."""
        rows = np.asfortranarray(rows)  # so that a file's format has no say in a sum's last bits
        known = ~np.isnan(rows)
        where = True if known.all() else known
        mean, std = rows.mean(axis=0, where=where), rows.std(axis=0, where=where)
        return cls(mean, np.where(_is_constant(mean, std, len(rows)), 1.0, std))

    @classmethod
    def fit_each(
        cls, rows: NDArray[np.float64], series: Series, usual: NDArray[np.float64] | None = None
    ) -> Self:
        """`[S, C]`. A few rows say little about a spread, so it leans towards the `usual` one.

        That is `[C]`, as a share of the level. Without it, these series set it.
        """
        known = ~np.isnan(rows)
        count = series.reduce(np.add, known)
        mean = series.reduce(np.add, np.where(known, rows, 0)) / count.clip(1)
        squares = np.square(np.where(known, rows - series.spread(mean), 0))
        std = np.sqrt(series.reduce(np.add, squares) / count.clip(1))
        varies = ~_is_constant(mean, std, count)
        if usual is None:
            usual = cls(mean, np.where(varies, std, np.nan)).usual_spread()
        prior = np.where(mean != 0, usual * np.abs(mean), np.where(varies, std, 1))
        trust = np.where(varies, (count - 1) / (count - 1 + PRIOR_ROWS), 0)
        return cls(mean, std**trust * prior ** (1 - trust))

    def usual_spread(self) -> NDArray[np.float64]:
        """`[C]`: the median series' scale, as a share of its level. It is 1 at most."""
        shares = self.scale / np.fmax(np.abs(self.mean), self.scale)
        return np.ma.median(np.ma.masked_invalid(shares), axis=0).filled(1.0)

    def __getitem__(self, part: Any) -> Self:
        return type(self)(self.mean[part], self.scale[part])

    def transform(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        return ((rows - self.mean) / self.scale).astype(np.float32, order="C")

    def inverse(self, scaled: NDArray[Any]) -> NDArray[np.float64]:
        return scaled * self.scale + self.mean


def _is_constant(mean: Any, std: Any, count: Any) -> NDArray[np.bool_]:
    return std <= count * EPSILON * np.abs(mean)  # to within rounding
