"""Errors in the file's units, of forecasts with quantiles. docs/backtest.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Integers
from data_provider.panel import Panel, Values

QUANTILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
METRICS = {
    "sql": "SQL",
    "mase": "MASE",
    "wape": "WAPE",
    "mae": "MAE",
    "rmse": "RMSE",
    "bias": "bias",
    "coverage": "80% holds",
}


@dataclass(frozen=True)
class Cases:
    """The forecasts to be made, each of one series from one cutoff, and what came of them."""

    windows: Integers  # [N]
    series: Integers  # [N]
    rows: Integers  # [N]: the first that is forecast, within its series
    actual: Values  # [N, H, targets]
    scale: Values  # [N, 1, targets]: the mean change over a season so far; NaN if there is none

    @classmethod
    def of(
        cls, panel: Panel, windows: Integers, series: Integers, rows: Integers, H: int, season: int
    ) -> Self:
        spans, values = panel.series, panel.targets
        first, ahead = spans.offsets[series], rows[:, None] + np.arange(H)
        actual = values[(first[:, None] + ahead).clip(max=len(values) - 1)]
        actual[ahead >= spans.lengths[series, None]] = np.nan

        change = np.abs(panel.changes(season)[:, panel.schema.target_channels])
        is_there = ~np.isnan(change)
        # As shares of each series' sum, so that a large series leaves a small one its digits.
        whole = spans.reduce(np.add, np.nan_to_num(change, copy=False)).clip(1e-300)
        change /= spans.spread(whole)
        shares, counts = (
            so_far[first + rows - 1] - so_far[first]
            for so_far in (each.cumsum(axis=0) for each in (change, is_there))
        )
        scale = np.where(shares > 0, shares * whole[series] / counts.clip(1), np.nan)
        return cls(windows, series, rows, actual, scale[:, None])

    def only(self, is_scored: NDArray[np.bool_]) -> Self:
        return replace(self, actual=np.where(is_scored, self.actual, np.nan))


class Losses:
    """Of `forecasts` `[1 + 9, N, H, targets]`: the mean, then the `QUANTILES`."""

    def __init__(self, cases: Cases, forecasts: Values) -> None:
        actual, (mean, *quantiles) = cases.actual, forecasts
        is_there = ~np.isnan(actual + mean)
        pinball = sum(
            np.maximum(q * (error := actual - values), (q - 1) * error)
            for q, values in zip(QUANTILES, quantiles, strict=True)
        )
        absolute = np.abs(actual - quantiles[QUANTILES.index(0.5)])
        # Every series counts alike within its window, and every window alike.
        is_scaled = is_there & ~np.isnan(cases.scale)
        steps = is_scaled.sum(axis=1, keepdims=True)
        in_window = np.bincount(cases.windows, (steps > 0).sum(axis=(1, 2)))[cases.windows]
        weight = is_scaled / (steps * in_window[:, None, None]).clip(1)
        terms = {
            "count": is_there,
            "weight": weight,
            "sql": weight * 2 * pinball / len(QUANTILES) / cases.scale,
            "mase": weight * absolute / cases.scale,
            "size": np.abs(actual),
            "absolute": absolute,
            "squared": np.square(mean - actual),
            "error": mean - actual,
            "within": (actual.clip(quantiles[0], quantiles[-1]) == actual) + 0 * quantiles[0],
        }
        self._terms = {
            name: np.where(is_scaled if name in ("sql", "mase") else is_there, term, 0).ravel()
            for name, term in terms.items()
        }
        self._shape = actual.shape

    def by(self, groups: Integers | int = 0, count: int = 1) -> pd.DataFrame:
        """The `METRICS` of `count` groups. `groups` broadcasts to `[N, H, targets]`."""
        flat = np.broadcast_to(groups, self._shape).ravel()
        sums = pd.DataFrame({n: np.bincount(flat, term, count) for n, term in self._terms.items()})
        return pd.DataFrame(
            {
                "sql": sums["sql"] / sums["weight"],
                "mase": sums["mase"] / sums["weight"],
                "wape": sums["absolute"] / sums["size"].replace(0, np.nan),
                "mae": sums["absolute"] / sums["count"],
                "rmse": np.sqrt(sums["squared"] / sums["count"]),
                "bias": sums["error"] / sums["count"],
                "coverage": sums["within"] / sums["count"],
            }
        )

    def overall(self, names: Sequence[str]) -> dict[str, float | None]:
        scores = self.by().iloc[0]
        return {name: None if np.isnan(scores[name]) else float(scores[name]) for name in names}
