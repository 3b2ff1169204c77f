"""Seasonal naive forecasts of the test rows, with seasons that need not fit into the lookback.

Whoever forecasts by hand looks at last week or last year, however few rows a model is shown.
"""

from typing import NamedTuple

import numpy as np
import torch

from data_provider.dataset import Dataset
from data_provider.scaler import Scaler
from models.SeasonalNaive import season_errors

LONGEST_SOUGHT = 4096  # rows
SAMPLED_CHANNELS = 16
CHANCE = 1.25  # a season's error may be this many times that of its luckiest multiple


class Baseline(NamedTuple):
    """The least is the best, and of equals the one with the shorter season."""

    mse: float
    season: int  # 1 repeats the last value
    mae: float


def other_seasons(data: Dataset, L: int, H: int, units: Scaler, usual: int) -> list[Baseline]:
    """Those of the calendar, and the best one on the train rows. `usual` is SeasonalNaive's."""
    seasons = {*(data.calendar.cycles() if data.calendar else ()), _found(data, H)}
    seasons -= {usual} if usual <= L else set()
    before = data.borders.rows("test").start
    return [_score(data, H, units, season) for season in seasons if 1 < season <= before]


def _found(data: Dataset, H: int) -> int:
    """The season with the least error on the train rows, or a divisor that is about as good."""
    train = data.scaled(data.borders.rows("train"))[:, data.targets]
    sample = torch.from_numpy(train[:, :: -(-train.shape[1] // SAMPLED_CHANNELS)])
    longest = min(max((len(train) - H) // 2, 1), LONGEST_SOUGHT)
    errors = season_errors(sample, longest, H).tolist()
    best = errors.index(least := min(errors)) + 1
    parts = (season for season in range(2, best) if best % season == 0)
    return next((season for season in parts if errors[season - 1] <= CHANCE * least), best)


def _score(data: Dataset, H: int, units: Scaler, season: int) -> Baseline:
    """Over the model's own test windows. Steps that look back equally far share their errors."""
    test = data.borders.rows("test")
    known = data.scaled(slice(test.start - season, test.stop))[:, data.targets]
    truth = data.truth(test)
    truth = known[season:] if truth is None else truth[:, data.targets]  # [rows, C]
    windows, sums = len(truth) - H + 1, np.zeros(3)
    for first in range(0, H, season):
        steps = min(season, H - first)
        times = np.convolve(np.ones(windows), np.ones(steps))  # in how many windows a row is there
        size = np.abs(truth[first : first + len(times)] - known[: len(times)])
        observed, size = ~np.isnan(size), np.nan_to_num(size) * units.scale
        sums += [times @ part.sum(1) for part in (size**2, size, observed)]
    return Baseline(float(sums[0] / sums[2]), season, float(sums[1] / sums[2]))
