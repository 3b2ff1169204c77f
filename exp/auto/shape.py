"""The cycle and the normalisation that suit the data."""

from dataclasses import replace

import torch
from torch import Tensor

from data_provider.dataset import Dataset
from exp.auto.cycle import find_cycle
from exp.config.options import Config
from layers.Cycle import phase_means
from layers.LeastSquares import solve_ridge
from layers.Reversion import drift_share

SAMPLED_CHANNELS = 64
MOST_DRIFT = 0.3  # of a channel's variance
LEAST_GAIN = 0.02


def with_shape(config: Config, data: Dataset) -> Config:
    T, known = data.borders.train, slice(data.borders.val)
    rows = torch.from_numpy(data.scaled(known))
    sampled = rows.flip(1)[:, :: -(-rows.shape[1] // SAMPLED_CHANNELS)]  # the target among them
    rows = (rows[:, -1:] if config.features == "MS" else sampled).double()

    def ridge_error(rows: Tensor, *, use_norm: bool = True) -> float:
        return solve_ridge(rows[:T], rows[T:], *config.lengths, use_norm=use_norm).val_mse

    if (clock := data.clock(known)) is not None and data.calendar:
        steps, length = torch.from_numpy(clock), config.cycle
        if "cycle" in config.auto:
            length = find_cycle(rows[:T], steps[:T], data.calendar, config.pred_len)
        rest = rows - phase_means(rows[:T], steps[:T], length)[steps % length] if length else rows
        # A table from few repeats is noisy, and the window alone may then tell the cycle better.
        if "cycle" in config.auto and length and _beats(ridge_error(rows), ridge_error(rest)):
            length, rest = 0, rows
        config, rows = replace(config, cycle=length), rest
    if "use_norm" in config.auto:
        # Without it, a level that training never saw is forecast badly. So it takes two reasons.
        is_steady = drift_share(rows).quantile(0.9) <= MOST_DRIFT
        hurts = is_steady and _beats(ridge_error(rows, use_norm=False), ridge_error(rows))
        config = replace(config, use_norm=int(not hurts))
    return config


def _beats(error: float, other: float) -> bool:
    return error < (1 - LEAST_GAIN) * other
