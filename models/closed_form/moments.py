"""Sums over all the windows of a series `[T, C]`, computed without building the windows."""

import torch
from torch import Tensor
from torch.nn import functional as F

from layers.Normalization import EPSILON

CHANNELS_AT_ONCE = 64  # bounds the memory of the spectra


def running_sums(rows: Tensor) -> Tensor:
    """`[T + 1, C]`, from 0."""
    return F.pad(rows.cumsum(0, dtype=torch.float64), (0, 0, 1, 0))


def sliding_mean(rows: Tensor, length: int) -> Tensor:
    """`[T - length + 1, C]`: the mean of each window."""
    running = running_sums(rows)
    return ((running[length:] - running[:-length]) / length).to(rows.dtype)


def lagged_products(early: Tensor, late: Tensor, lags: int, *, by_channel: bool = False) -> Tensor:
    """`[lags]` or `[C, lags]`: at k, the sum over rows t of `early[t] * late[t + k]`."""
    size = 1 << max(len(early) + lags, len(late)).bit_length()  # so that no lag wraps round
    pieces = (rows.T.split(CHANNELS_AT_ONCE) for rows in (early, late))
    spectra = (
        torch.fft.rfft(a, size).conj() * torch.fft.rfft(b, size)
        for a, b in zip(*pieces, strict=True)
    )
    if by_channel:
        return torch.cat([torch.fft.irfft(some, size)[:, :lags].clone() for some in spectra])
    return torch.fft.irfft(sum(some.sum(0) for some in spectra), size)[:lags]


def window_gram(rows: Tensor, width: int) -> Tensor:
    """`[width, width]`: the sum of `w wᵀ` over each channel's windows `w` of `width` rows."""
    count = len(rows) - width + 1
    gram = rows.new_empty(width, width)
    gram[0] = gram[:, 0] = lagged_products(rows[:count], rows, width)
    # One step down a diagonal, the sum gains a product at its end and loses one at its start.
    head, tail = rows[: width - 1], rows[count:]
    change = tail @ tail.T - head @ head.T
    for i in range(width - 1):
        gram[i + 1, 1:] = gram[i, :-1] + change[i]
    return gram


def mean_squared_change(rows: Tensor, lags: int) -> Tensor:
    """`[lags]`: at k, the mean of `(rows[t + k] - rows[t])²`."""
    energy = rows.square().sum(1)
    # The sums over all rows but the last k, and over all but the first k.
    early, late = (e.cumsum(0).flip(0)[:lags] for e in (energy, energy.flip(0)))
    pairs = (len(rows) - torch.arange(lags)) * rows.shape[1]
    return (early + late - 2 * lagged_products(rows, rows, lags)) / pairs


def sliding_std(rows: Tensor, length: int) -> Tensor:
    """The spread that instance normalisation finds in each window of `[T, C]`. It needs float64."""
    mean, square = sliding_mean(rows, length), sliding_mean(rows.square(), length)
    return ((square - mean.square()).clamp(min=0) + EPSILON).sqrt()  # [T - length + 1, C]
