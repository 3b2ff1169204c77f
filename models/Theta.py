"""The Theta method (Assimakopoulos and Nikolopoulos, 2000), in the variant that fits best."""

from typing import Any

from statsforecast.models import AutoTheta

from models.libraries.by_series import Array, BySeries, Series, seasonal


class Model(BySeries):
    def __init__(self, configs: Any) -> None:
        super().__init__(configs, theta)


def theta(series: Series) -> Array:
    return seasonal(series, AutoTheta)
