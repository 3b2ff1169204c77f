"""One linear map for all channels, on instance-normalised windows, fitted in closed form."""

from typing import Any

import torch
from torch import Tensor, nn

from layers.LeastSquares import ridge_forecast, solve_ridge
from layers.WindowForecaster import WindowForecaster


class Model(WindowForecaster):
    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.seq_len, self.pred_len = L, H = configs.seq_len, configs.pred_len
        self.targets = slice(-1, None) if configs.features == "MS" else slice(None)
        self.weight = nn.Parameter(torch.zeros(H, L + 1), requires_grad=False)
        self.penalty = nn.Buffer(torch.zeros(()))

    def prepare(
        self, train: Tensor, validation: Tensor, observed: Tensor | None = None, refit: bool = False
    ) -> None:
        L, H = self.seq_len, self.pred_len
        parts = train[:, self.targets], validation[:, self.targets]
        known = None if observed is None else observed[:, self.targets]
        solution = solve_ridge(*parts, L, H, use_norm=True, observed=known, refit=refit)
        self.weight.copy_(solution.weight)
        self.penalty.copy_(solution.penalty)

    def forecast(self, x: Tensor) -> Tensor:
        return ridge_forecast(x, self.weight, use_norm=True)
