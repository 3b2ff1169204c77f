"""Whether a panel's series are told apart, and which of them listen to which."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from data_provider.calendars import Integers
from data_provider.dataset import Dataset
from data_provider.peers import Peers
from exp.config.options import Config
from exp.training.auto.lookback import typical_length
from models.closed_form.cycle import less_pattern, phase_means

# With more series, or shorter ones, training sees too little of each to learn its habits.
MOST_SERIES, LEAST_HORIZONS = 3000, 20
MOST_STEPS = 4096  # of the timeline, from which the neighbours are found
LEAST_GAIN = 0.01  # of the validation error


def choose_peers(config: Config, data: Dataset) -> Peers | None:
    series, H = data.panel.series, config.pred_len
    is_long = typical_length(data.panel) >= LEAST_HORIZONS * H
    if not (config.gives_quantiles and 1 < len(series) <= MOST_SERIES and is_long):
        return None
    options, neighbours = config.to_dict(), np.empty((len(series), 0), np.int64)
    if options.get("mixer", "none") != "none" and len(data.panel.schema.targets) == 1:
        neighbours = _neighbours(data, min(options["neighbors"], len(series) - 1), H, config.cycle)
    return Peers.of(series.labels, neighbours)


def _neighbours(data: Dataset, count: int, H: int, cycle: int | None) -> Integers:
    """`[S, count]`, found on the train rows; or `[S, 0]` unless they help on the validation rows.

    A neighbour's recent values foretell what a series' own recent values miss of its next ones.
    """
    order = data.panel.series.labels.argsort()
    rows, is_train, is_val = (each[:, order] for each in _side_by_side(data))  # [T, S]
    steps, is_there = torch.arange(len(rows)), is_train | is_val
    if cycle and cycle > 1:
        rows = less_pattern(rows, steps, phase_means(rows, steps, cycle, is_train))
    rows, span = (rows * is_there).T, max(H // 2, 1)
    if rows.shape[1] < 4 * span:
        return np.empty((len(order), 0), np.int64)
    means = F.avg_pool1d(rows, span, 1)
    now, future = rows[:, span - 1 : -span], means[:, span:]  # [S, origins]
    own = torch.stack([now, means[:, :-span], torch.ones_like(now)], dim=2)
    learned, held_out = (
        (each[2 * span - 1 :] & is_there[span - 1 : -span]).T for each in (is_train, is_val)
    )

    basis = torch.linalg.qr(own * learned[..., None]).Q
    missed = F.normalize(future - _fitted(own, future, learned), dim=1) * learned
    sources = F.normalize(now * learned, dim=1)
    unexplained = 1 - sum((column @ sources.T).square() for column in basis.unbind(2))
    strength = (missed @ sources.T).abs() / torch.as_tensor(unexplained).clamp(min=0.02).sqrt()
    strengths, found = strength.fill_diagonal_(-1).topk(count)

    signs = (missed @ sources.T).gather(1, found).sign()
    heard = (now[found] * signs[..., None]).mean(1)[..., None]
    alone, joined = (
        ((future - _fitted(inputs, future, learned)).abs() * held_out).sum()
        for inputs in (own, torch.cat([own, heard], dim=2))
    )
    neighbours = np.where(strengths.numpy() > 0, order[found.numpy()], -1)[order.argsort()]
    return neighbours if joined < (1 - LEAST_GAIN) * alone else neighbours[:, :0]


def _side_by_side(data: Dataset) -> tuple[Tensor, Tensor, Tensor]:
    """`[T, S]`, up to the last validation row: the scaled target, and which part each lies in."""
    series, values = data.panel.series, data.scaled()[:, -1]
    end = int((series.starts + data.cutoffs[1]).max())
    own = np.arange(max(end - MOST_STEPS, 0), end)[:, None] - series.starts
    rows = series.offsets + own.clip(0, series.lengths - 1)
    is_there = (own >= 0) & (own < data.cutoffs[1]) & data.panel.has_target()[rows]
    is_train = is_there & (own < data.cutoffs[0])
    return torch.tensor(values[rows]), torch.tensor(is_train), torch.tensor(is_there & ~is_train)


def _fitted(inputs: Tensor, target: Tensor, learned: Tensor) -> Tensor:
    """`[S, origins]`: each series' own regression, from the origins that are `learned`."""
    chosen = (inputs * learned[..., None]).mT
    gram = chosen @ inputs + torch.eye(inputs.shape[2])
    return (inputs @ torch.linalg.solve(gram, chosen @ target[..., None]))[..., 0]
