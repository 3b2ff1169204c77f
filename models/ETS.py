"""Exponential smoothing, in the form with the best AICc (Hyndman et al., 2002)."""

from typing import Any

from statsforecast.models import AutoETS

from models.libraries.by_series import Array, BySeries, Series, seasonal


class Model(BySeries):
    def __init__(self, configs: Any) -> None:
        super().__init__(configs, ets)


def ets(series: Series) -> Array:
    return seasonal(series, lambda season: AutoETS(season, "ZZZ" if season > 1 else "ZZN"))
