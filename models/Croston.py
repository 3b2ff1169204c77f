"""Croston's method (1972) for intermittent demand: smoothed sizes over smoothed intervals.

It gives no quantiles. So a step is taken to have a demand as often as keeps that mean, with a
size like those in the window.
"""

from typing import Any

import numpy as np
from statsforecast.models import CrostonClassic

from layers.QuantileHead import PROBABILITIES
from models.libraries.by_series import Array, BySeries, Series


class Model(BySeries):
    def __init__(self, configs: Any) -> None:
        super().__init__(configs, croston)


def croston(series: Series) -> Array:
    values = series.values[~np.isnan(series.values)]
    if values.min() < 0:
        raise ValueError("a demand is never negative")
    mean = CrostonClassic().forecast(values, 1)["mean"][0]
    sizes = values[values > 0]
    chance = min(mean / sizes.mean(), 1) if len(sizes) < len(values) else 1
    within = 1 - (1 - np.array(PROBABILITIES)) / chance  # of the steps that have a demand
    quantiles = np.quantile(sizes, within.clip(0)) * mean / (chance * sizes.mean())
    return np.append(mean, np.where(within > 0, quantiles, 0))[:, None].repeat(series.horizon, 1)
