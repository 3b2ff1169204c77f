"""The weights of a blend, from its members' forecasts of the same cases."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch

from data_provider.origins import spread_out
from data_provider.panel import Values
from exp.evaluation.metrics import QUANTILES, Cases
from exp.training.losses import pinball

MOST_BLENDS, FINEST = 1000, 20  # that are tried; and the parts that their weights come in
MOST_CELLS, DRAWS = 20_000, 400
POWER = 4  # of the inverse of its loss, for a member's merit
LEAST_WEIGHT = 0.1
LEAST_GAIN = 0.01  # of the loss, that a slow member has to save to be worth its time


def choose_weights(cases: Cases, forecasts: list[Values], is_slow: Sequence[bool]) -> Values:
    """`[members]`, from each one's `[1 + 9, N, H, targets]`.

    The blend with the least scaled quantile loss owes much to chance. So half of a weight is the
    mean of the best blends over many redraws of the cases, and half goes by the member's own loss.
    Members that add too little are dropped one by one.
    """
    errors = np.stack(
        [(cases.actual - own[1 : 1 + len(QUANTILES)]) / cases.scale for own in forecasts]
    )
    errors = errors.reshape(*errors.shape[:2], -1)  # [members, 9, cells]
    cells = np.flatnonzero(np.isfinite(errors).all(axis=(0, 1)))
    cells = cells[spread_out(len(cells), MOST_CELLS)]
    case = torch.from_numpy(cells // cases.actual[0].size)
    weights, kept = np.zeros(len(forecasts)), list(range(len(forecasts)))
    while len(cells) and kept[1:]:
        own = torch.from_numpy(errors[kept][..., cells]).float().mT
        merits = (-POWER * _loss(own).log()).softmax(0).numpy()
        found = (_bagged(own, case) + merits) / 2
        gains = np.where([is_slow[member] for member in kept], _gains(own, found), np.inf)
        if found.min() < LEAST_WEIGHT:
            del kept[len(found) - 1 - found[::-1].argmin()]
        elif gains.min() < LEAST_GAIN:
            del kept[gains.argmin()]
        else:
            weights[kept] = found
            return weights
    weights[kept[0]] = 1
    return weights


def _loss(errors: torch.Tensor) -> torch.Tensor:
    return pinball(errors, torch.tensor(QUANTILES)).mean((1, 2)).double() + 1e-12


def _gains(errors: torch.Tensor, weights: Values) -> Values:
    """`[members]`: the share by which the blend's loss rises without each."""
    M = len(weights)
    blends = torch.from_numpy(weights).float() * (1 - torch.eye(M + 1, M))  # the last has all
    losses = _loss(torch.tensordot(blends / blends.sum(1, keepdim=True), errors, 1))
    return (losses[:M] / losses[M] - 1).numpy()


def _bagged(errors: torch.Tensor, case: torch.Tensor) -> Values:
    """From `[members, cells, 9]`, and the case of each cell."""
    M, count = len(errors), int(case.max()) + 1
    parts = max(n for n in range(1, FINEST + 1) if n == 1 or math.comb(n + M - 1, n) <= MOST_BLENDS)
    picks = torch.tensor(list(itertools.combinations_with_replacement(range(M), parts)))
    blends, levels = torch.eye(M).double()[picks].mean(1), torch.tensor(QUANTILES)
    by_cell = [pinball(torch.tensordot(b.float(), errors, 1), levels).sum(1) for b in blends]
    losses = blends.new_zeros(len(blends), count).index_add_(1, case, torch.stack(by_cell).double())
    draws = torch.from_numpy(np.random.default_rng(0).exponential(size=(count, DRAWS)))
    return blends[(losses @ draws).argmin(0)].mean(0).numpy()
