"""The cycle and the normalisation that suit the data."""

from dataclasses import replace

import torch
from torch import Tensor

from data_provider.dataset import Dataset
from exp.config.options import Config
from exp.training.auto.cycle import find_cycle
from models.closed_form.cycle import less_cycle
from models.closed_form.least_squares import solve_ridge
from models.closed_form.levels import drift_share

SAMPLED_CHANNELS = 64
MOST_DRIFT = 0.3  # of a channel's variance
LEAST_GAIN = 0.02


def with_shape(config: Config, data: Dataset) -> Config:
    T, known = data.borders.train, slice(data.borders.val)
    rows = torch.from_numpy(data.scaled(known))
    sampled = rows.flip(1)[:, :: -(-rows.shape[1] // SAMPLED_CHANNELS)]  # the target among them
    rows = (rows[:, data.targets] if data.panel.schema.past else sampled).double()

    def ridge_error(rows: Tensor, *, use_norm: bool = True) -> float:
        return solve_ridge(rows[:T], rows[T:], *config.lengths, use_norm=use_norm).val_mse

    error = None
    if (clock := data.clock()) is not None:
        steps, length = torch.from_numpy(clock[known]), config.cycle
        if "cycle" in config.auto and data.calendar:
            length = find_cycle(rows[:T], steps[:T], data.calendar.cycles(), config.pred_len)
        if length:
            rest = less_cycle(rows, steps, T, length)
            # A table from few repeats is noisy, and the window alone may tell the cycle better.
            error = ridge_error(rest) if "cycle" in config.auto else None
            if error is not None and _beats(alone := ridge_error(rows), error):
                length, rest, error = 0, rows, alone
            rows = rest
        config = replace(config, cycle=length)
    if "use_norm" in config.auto:
        # Without it, a level that training never saw is forecast badly. So it takes two reasons.
        is_steady = drift_share(rows).quantile(0.9) <= MOST_DRIFT
        hurts = is_steady and _beats(ridge_error(rows, use_norm=False), error or ridge_error(rows))
        config = replace(config, use_norm=int(not hurts))
    return config


def _beats(error: float, other: float) -> bool:
    return error < (1 - LEAST_GAIN) * other
