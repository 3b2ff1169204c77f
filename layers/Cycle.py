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


def phase_means(rows: Tensor, clock: Tensor, length: int, observed: Tensor | None = None) -> Tensor:
    """`[length, C]`: the mean at each phase of `rows` `[T, C]`, less their straight-line trend."""
    phase, time = clock % length, (clock - clock[0]).to(rows.dtype)
    time = F.normalize(time - time.mean(), dim=0)
    rows = rows - rows.mean(0) - time.outer(time @ rows)  # a trend would make a sawtooth
    # Filled-in values count only at a phase that has hardly any other.
    counted = rows.new_ones(len(rows), 1) if observed is None else observed.float().clamp(min=0.02)
    sums, counts = (
        rows.new_zeros(length, terms.shape[1]).index_add_(0, phase, terms)
        for terms in (rows * counted, counted)
    )
    return sums / counts.clamp(min=1e-6)
