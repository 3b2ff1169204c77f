"""TSMixer (Chen et al., 2023) as TSlib builds it: residual MLPs along time and across channels."""

from typing import Any

from torch import Tensor, nn

from layers.Dropout import Dropout
from layers.WindowForecaster import WindowForecaster


class Model(WindowForecaster):
    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.along_time, self.across_channels = (
            nn.ModuleList(_mlp(size, configs) for _ in range(configs.e_layers))
            for size in (configs.seq_len, configs.enc_in)
        )
        self.head = nn.Linear(configs.seq_len, configs.pred_len)

    def forecast(self, x: Tensor) -> Tensor:
        for along, across in zip(self.along_time, self.across_channels, strict=True):
            x = x + along(x)  # [B, C, L]
            x = x + across(x.mT).mT
        return self.head(x)  # [B, C, H]


def _mlp(size: int, configs: Any) -> nn.Sequential:
    D = configs.d_model
    return nn.Sequential(
        nn.Linear(size, D), nn.ReLU(), nn.Linear(D, size), Dropout(configs.dropout)
    )
