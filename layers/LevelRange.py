"""A pull towards the mean is known only for the levels that a model has learned from."""

import torch
from torch import Tensor, nn


class LevelRange(nn.Module):
    """For each channel, the middle and the width of the range of its windows' means."""

    def __init__(self, n_channel: int) -> None:
        super().__init__()
        self.middle = nn.Buffer(torch.zeros(n_channel, 1))
        self.width = nn.Buffer(torch.full((n_channel, 1), torch.inf))

    def forward(self, x: Tensor) -> Tensor:
        """`[B, C, 1]`: how far the means of windows `[B, C, L]` have moved for good.

        That is nothing up to one width from the middle, and the whole distance from two widths on.
        """
        away = x.mean(-1, keepdim=True) - self.middle
        return away.sign() * away.abs().minimum(2 * (away.abs() - self.width).relu())
