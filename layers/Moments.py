"""Sums over all the windows of a series `[T, C]`, computed without building the windows."""

import torch
from torch import Tensor

CHANNELS_AT_ONCE = 64  # bounds the memory of the spectra


def lagged_products(early: Tensor, late: Tensor, lags: int) -> Tensor:
    """`[lags]`: at k, the sum over rows t and channels of `early[t] * late[t + k]`."""
    size = 1 << max(len(early) + lags, len(late)).bit_length()  # so that no lag wraps round
    pieces = (rows.T.split(CHANNELS_AT_ONCE) for rows in (early, late))
    spectrum = sum(
        (torch.fft.rfft(a, size).conj() * torch.fft.rfft(b, size)).sum(0)
        for a, b in zip(*pieces, strict=True)
    )
    return torch.fft.irfft(spectrum, size)[:lags]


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
