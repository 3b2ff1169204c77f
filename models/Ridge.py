"""One linear map for all channels, on instance-normalised windows, fitted in closed form.

Undoing the normalisation turns `W (x - mean) / std + b` into `W (x - mean) + b std + mean`. So the
error that is scored is that of a regression of `y - mean` on `x - mean` and `std`.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.Moments import lagged_products, window_gram
from layers.Normalization import sliding_std, window_statistics
from layers.WindowForecaster import WindowForecaster

PENALTIES = [10 ** (power / 4) for power in range(-24, 13)]  # per window and channel


class Model(WindowForecaster):
    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.seq_len, self.pred_len = L, H = configs.seq_len, configs.pred_len
        self.targets = slice(-1, None) if configs.features == "MS" else slice(None)
        self.weight = nn.Parameter(torch.zeros(H, L + 1), requires_grad=False)
        self.penalty = nn.Buffer(torch.zeros(()))

    def prepare(self, train: Tensor, validation: Tensor) -> None:
        """Solve for every penalty, and keep the solution with the least validation error."""
        xx, xy = self._moments(train)
        val_xx, val_xy = self._moments(torch.cat([train[-self.seq_len :], validation]))
        # In the eigenbasis of xx, a penalty only rescales the rows of the solution.
        spectrum, basis = torch.linalg.eigh(xx)
        xy, val_xy, val_xx = basis.T @ xy, basis.T @ val_xy, basis.T @ val_xx @ basis
        penalties = torch.tensor(PENALTIES, dtype=xx.dtype)
        scales = 1 / (spectrum.clamp(min=0) + penalties[:, None])  # [penalties, L + 1]
        # The validation error, less the targets' own square, which no penalty changes.
        errors = (scales @ (val_xx * (xy @ xy.T)) * scales).sum(1)
        errors -= 2 * scales @ (xy * val_xy).sum(1)
        best = errors.argmin()
        self.weight.copy_((basis * scales[best] @ xy).T)
        self.penalty.copy_(penalties[best])

    def forecast(self, x: Tensor) -> Tensor:
        mean, std = window_statistics(x)
        return F.linear(torch.cat([x - mean, std], dim=-1), self.weight) + mean  # [B, C, H]

    def _moments(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Mean products of the features with each other, and with the targets."""
        L, H = self.seq_len, self.pred_len
        rows = rows[:, self.targets].cpu().double()
        rows = rows - rows.mean(0)  # changes no window but for its level, and saves precision
        gram = window_gram(rows, L + H)
        gram = gram - gram[:L].mean(0)  # as if each window had its input's mean subtracted
        gram = gram - gram[:, :L].mean(1, keepdim=True)
        std = sliding_std(rows[:-H], L)  # [windows, C]
        with_std = lagged_products(std, rows, L + H)
        with_std = with_std - with_std[:L].mean()
        products = torch.cat([gram[:L], with_std[None]])  # [L + 1, L + H]
        last = torch.cat([with_std[:L], std.square().sum()[None]])
        xx = torch.cat([products[:, :L], last[:, None]], dim=1)
        return xx / std.numel(), products[:, L:] / std.numel()  # [L + 1, L + 1], [L + 1, H]
