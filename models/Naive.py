"""Repeat the last value: the error that any forecaster has to beat."""

from typing import Any

from torch import Tensor

from layers.WindowForecaster import WindowForecaster


class Model(WindowForecaster):
    reads_past = False

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.pred_len = configs.pred_len

    def forecast(self, x: Tensor) -> Tensor:
        return x[..., -1:].expand(-1, -1, self.pred_len)  # [B, C, H]
