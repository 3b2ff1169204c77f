"""The weights of a blend, from its members' forecasts of the same cases."""

import itertools
import math

import numpy as np
import torch

from data_provider.origins import spread_out
from data_provider.panel import Values
from exp.evaluation.metrics import QUANTILES, Cases
from exp.training.losses import pinball

MOST_BLENDS, FINEST = 1000, 20  # that are tried; and the parts that their weights come in
MOST_CELLS, DRAWS = 20_000, 400
POWER = 4  # of the inverse of its loss, for a member's merit
LEAST_WEIGHT = 0.1  # with less, a member adds too little to pay for its time


def choose_weights(cases: Cases, forecasts: list[Values]) -> Values:
    """`[members]`, from each one's `[1 + 9, N, H, targets]`.

    The blend with the least scaled quantile loss owes much to chance. So half of a weight is the
    mean of the best blends over many redraws of the cases, and half goes by the member's own loss.
    The lightest member is dropped until none has less than `LEAST_WEIGHT`.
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
        losses = pinball(own, torch.tensor(QUANTILES)).mean((1, 2)).double()
        merits = (-POWER * (losses + 1e-12).log()).softmax(0).numpy()
        found = (_bagged(own, case) + merits) / 2
        if found.min() >= LEAST_WEIGHT:
            weights[kept] = found
            return weights
        del kept[len(found) - 1 - found[::-1].argmin()]
    weights[kept[0]] = 1
    return weights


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
