"""A learned periodic pattern."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class CycleTable(nn.Module):
    """One value per channel for each of the `length` steps of a cycle."""

    def __init__(self, n_channel: int, length: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(length, n_channel))

    def forward(self, steps: Tensor) -> Tensor:
        """Look up whole time steps `[B, T]`, counted from any fixed origin, as `[B, C, T]`."""
        return F.embedding(steps % len(self.table), self.table).mT
