"""DLinear (Zeng et al., 2023): one linear map for the trend, and one for the remainder."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.WindowForecaster import WindowForecaster

MERGED = 2048  # the longest lookback whose average is worth keeping as a matrix


class Model(WindowForecaster):
    reads_past = False

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.span = configs.moving_avg
        if self.span < 1 or self.span % 2 == 0:
            raise ValueError(f"moving_avg {self.span} has no middle. Use a positive odd number.")
        self.remainder, self.trend = (
            nn.Linear(configs.seq_len, configs.pred_len) for _ in range(2)
        )
        for layer in (self.remainder, self.trend):  # together they start as the window's mean
            nn.init.constant_(layer.weight, 1 / configs.seq_len)
        self.averaging: Tensor | None
        matrix = self._average(torch.eye(configs.seq_len)).T if configs.seq_len <= MERGED else None
        self.register_buffer("averaging", matrix, persistent=False)  # [L, L]

    def forecast(self, x: Tensor) -> Tensor:
        B, C, L = x.shape
        if B * C < L or self.averaging is None:
            trend = self._average(x)
            return self.remainder(x - trend) + self.trend(trend)  # [B, C, H]
        # The average is linear too. With more series than steps, one merged map is the cheaper.
        rest = self.remainder.weight
        weight = torch.addmm(rest, self.trend.weight - rest, self.averaging)  # [H, L]
        return F.linear(x, weight, self.remainder.bias + self.trend.bias)

    def _average(self, x: Tensor) -> Tensor:
        running = F.pad(x, (self.span // 2 + 1, self.span // 2), mode="replicate").cumsum(-1)
        return (running[..., self.span :] - running[..., : -self.span]) / self.span  # [..., L]
