"""A learned periodic pattern, and an embedding of the place in it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HARMONICS = 4


class CycleTable(nn.Module):
    """One value per channel for each of the `length` steps of a cycle."""

    def __init__(self, n_channel: int, length: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(length, n_channel))

    def forward(self, steps: Tensor) -> Tensor:
        """Look up whole time steps `[B, T]`, counted from any fixed origin, as `[B, C, T]`."""
        return F.embedding(steps % len(self.table), self.table).mT


class PhaseEmbedding(nn.Module):
    """Tells each patch where in the cycle its window starts. It is smooth, and starts at zero."""

    def __init__(self, length: int, n_patch: int, dim: int) -> None:
        super().__init__()
        angles = torch.arange(length)[:, None] * torch.arange(1, HARMONICS + 1) * math.tau / length
        self.waves = nn.Buffer(torch.cat([angles.sin(), angles.cos()], dim=1), persistent=False)
        self.weight = nn.Parameter(torch.zeros(2 * HARMONICS, n_patch, dim))

    def forward(self, first: Tensor) -> Tensor:
        """`[B, 1, N, D]`, for windows that start at the time steps `[B]`."""
        return torch.tensordot(self.waves[first % len(self.waves)], self.weight, 1)[:, None]
