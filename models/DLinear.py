"""DLinear (Zeng et al., 2023): one linear map for the trend, and one for the remainder."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from layers.WindowForecaster import WindowForecaster


class Model(WindowForecaster):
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

    def forecast(self, x: Tensor) -> Tensor:
        running = F.pad(x, (self.span // 2 + 1, self.span // 2), mode="replicate").cumsum(-1)
        trend = (running[..., self.span :] - running[..., : -self.span]) / self.span  # [B, C, L]
        return self.remainder(x - trend) + self.trend(trend)  # [B, C, H]
