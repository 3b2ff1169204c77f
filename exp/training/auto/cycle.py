"""The length of the data's cycle, from the train rows."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from models.closed_form.cycle import less_pattern, phase_means
from models.closed_form.moments import lagged_products, mean_squared_change

LEAST_REPEATS = FOLDS = 4
LEAST_GAIN = 0.01
PEAKS = 4
LEAST_HEIGHT = 8  # of a peak over its surroundings. Noise seldom reaches it.


def find_cycle(rows: Tensor, clock: Tensor, usual: Sequence[int], horizon: int) -> int:
    """A `usual` period, or else one found in the rows, that best foretells changes; or 0."""
    if len(rows) < 2 * LEAST_REPEATS:
        return 0
    lags = min(horizon, len(rows) // (2 * FOLDS)) + 1
    best, least = 0, _error(rows, clock, 1, lags)
    changes = rows.diff(dim=0)
    changes = changes - changes.mean(0)
    found = sorted(_spectral_peaks(changes) + _echo(changes))
    for length in dict.fromkeys([*usual, *found]):
        if 1 < length <= len(rows) // LEAST_REPEATS:
            error = _error(rows, clock, length, lags)
            if error < (1 - LEAST_GAIN) * least:
                best, least = length, error
    return best


def _error(rows: Tensor, clock: Tensor, length: int, lags: int) -> float:
    """The changes that are left in each part of the rows, less the other parts' pattern."""
    error, fold = 0.0, torch.arange(len(rows)) * FOLDS // len(rows)
    for inside in fold == torch.arange(FOLDS)[:, None]:
        pattern = phase_means(rows[~inside], clock[~inside], length)
        left = less_pattern(rows[inside], clock[inside], pattern)
        left -= torch.arange(len(left))[:, None] * left.diff(dim=0).mean(0)  # any model sees a rise
        error += mean_squared_change(left, lags).mean().item()
    return error


def _spectral_peaks(changes: Tensor) -> list[int]:
    """The periods that stand out most above the frequencies around them."""
    size, near = 4 * (len(changes) + 1), 201  # the padding tells long periods apart to a step
    power = torch.fft.rfft(changes.T, size).abs().square().mean(0)[None]
    around = F.avg_pool1d(power, near, 1, near // 2, count_include_pad=False)
    is_peak = power == F.max_pool1d(power, 17, 1, 8)
    heights = ((power / around).nan_to_num() * is_peak)[0, LEAST_REPEATS:]
    peaks = zip(*(part.tolist() for part in heights.topk(min(PEAKS, len(heights)))), strict=True)
    return [round(size / (place + LEAST_REPEATS)) for high, place in peaks if high > LEAST_HEIGHT]


def _echo(changes: Tensor) -> list[int]:
    """The first lag at which changes clearly repeat. A jagged pattern has no single peak."""
    rows = len(changes) + 1
    products = lagged_products(changes, changes, rows // LEAST_REPEATS + 1)
    echoes = products[2:] / products[0]
    clear = (echoes > 0.9 * echoes.max()) & (echoes > 5 / rows**0.5)
    return (clear.nonzero()[:1, 0] + 2).tolist()
