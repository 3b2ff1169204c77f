"""ARIMA, with orders from a stepwise search (Hyndman and Khandakar, 2008).

Known inputs are its regressors. A text counts by whether it is other than the most frequent.
"""

from typing import Any

import numpy as np
import torch
from statsforecast.models import AutoARIMA
from torch import Tensor, nn

from layers.QuantileHead import Quantiles
from models.libraries.by_series import Array, BySeries, Series, has_long_seasons, seasonal


class Model(BySeries):
    def __init__(self, configs: Any) -> None:
        super().__init__(configs, arima)
        self.is_text = nn.Buffer(torch.tensor(configs.known_levels) > 0, persistent=False)

    def forward(
        self,
        x_enc: Tensor,
        *unused: Tensor | None,
        observed: Tensor,
        zero: Tensor,
        known: Tensor | None = None,
    ) -> Quantiles:
        if known is not None:
            known = torch.where(self.is_text, (known > 0).float(), known)
        return self.forecast(x_enc, observed, zero, known)


def arima(series: Series) -> Array:
    # The search compares conditional sums of squares, and only its winner gets the exact fit.
    return seasonal(
        series, lambda n: AutoARIMA(season_length=n, approximation=True), **_regressors(series)
    )


def _regressors(series: Series) -> dict[str, Array]:
    """Standardised, and without those that have not varied or only repeat earlier ones."""
    if (known := series.known) is None:
        return {}
    rows, size = len(series.values), np.abs(known).max(axis=0).clip(1e-300)
    known = known / size
    for season in series.seasons if has_long_seasons(series) else [1]:  # as from the target
        means = np.stack([known[phase:rows:season].mean(axis=0) for phase in range(season)])
        known = known - means[np.arange(len(known)) % season]
    is_new = np.abs(np.diag(np.linalg.qr(known[:rows], mode="r"))) > 1e-5
    known = known[:, np.flatnonzero(is_new)]
    known = known / known[:rows].std(axis=0)
    return {"X": known[:rows], "X_future": known[rows:]} if is_new.any() else {}
