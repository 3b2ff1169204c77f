"""Whether a panel's series are told apart, and which of them listen to which."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from data_provider.dataset import Dataset
from data_provider.peers import Peers
from exp.config.options import Config
from exp.training.auto.lookback import typical_length
from models.closed_form.cycle import less_pattern, phase_means
from models.closed_form.least_squares import residuals

# With more series, or shorter ones, training sees too little of each to learn its habits.
MOST_SERIES, LEAST_HORIZONS = 3000, 20
MOST_STEPS = 4096  # of the timeline, from which the neighbours are found
SPANS = 5  # half horizons, by which a neighbour may lead
LEAST_GAIN = 0.01  # of the validation error


def choose_peers(config: Config, data: Dataset) -> Peers | None:
    series, schema, H = data.panel.series, data.panel.schema, config.pred_len
    is_long = typical_length(data.panel) >= LEAST_HORIZONS * H
    if not (config.gives_quantiles and 1 < len(series) <= MOST_SERIES and is_long):
        return None
    options, alone = config.to_dict(), Peers.of(series.labels, np.empty((len(series), 0), np.int64))
    if not config.has_neighbours or len(schema.targets) > 1 or not schema.has_clock:
        return alone
    return (
        _with_neighbours(data, min(options["neighbors"], len(series) - 1), H, config.cycle) or alone
    )


def _with_neighbours(data: Dataset, count: int, H: int, cycle: int | None) -> Peers | None:
    """They are found on the train rows, and have to help on the validation rows.

    A neighbour's recent values foretell what a series' own recent values miss of its next ones.
    """
    order = data.panel.series.labels.argsort()
    rows, is_train, is_val = (each[:, order] for each in _side_by_side(data))  # [T, S]
    steps, is_there = torch.arange(len(rows)), is_train | is_val
    if cycle and cycle > 1:
        rows = less_pattern(rows, steps, phase_means(rows, steps, cycle, is_train))
    rows, span = (rows * is_there).T, max(H // 2, 1)
    if rows.shape[1] < 4 * span:
        return None
    means = F.avg_pool1d(rows, span, 1)
    now, future = rows[:, span - 1 : -span], means[:, span:]  # [S, origins]
    earlier = [F.pad(means[:, :-span], (n * span, -n * span)) for n in range(SPANS)]
    past = torch.stack([now, *earlier])  # [views, S, origins]
    own = torch.stack([*past, torch.ones_like(now)], dim=2)
    learned, held_out = (
        (each[2 * span - 1 :] & is_there[span - 1 : -span]).T for each in (is_train, is_val)
    )

    def missed(inputs: Tensor) -> Tensor:
        return residuals(inputs, future[..., None], learned, penalty=1.0)[..., 0]

    alone, sources = missed(own), F.normalize(past * learned, dim=2)
    correlations = F.normalize(alone * learned, dim=1) @ sources.mT  # [views, S, S]
    strength, view = correlations.abs().max(0)
    strengths, found = strength.fill_diagonal_(-1).topk(count)

    series, view = torch.arange(len(found))[:, None], view.gather(1, found)
    heard = (past[view, found] * correlations[view, series, found, None] ** 3).sum(1)
    heard = F.normalize(heard, dim=1)[..., None] * heard.shape[1] ** 0.5
    joined = missed(torch.cat([own, heard], dim=2))
    if not joined[held_out].abs().sum() < (1 - LEAST_GAIN) * alone[held_out].abs().sum():
        return None
    neighbours = np.where(strengths.numpy() > 0, order[found.numpy()], -1)[order.argsort()]
    moves = rows.diff() * (is_train[1:] & is_train[:-1]).T
    return Peers.of(data.panel.series.labels, neighbours, _leads(moves, found, SPANS * span))


def _leads(moves: Tensor, found: Tensor, most: int) -> dict[str, Tensor]:
    """The state of a `NeighbourLeads`, from each series' changes `[S, T]` and its neighbours."""
    T, theirs = moves.shape[1], moves[found]  # [S, K, T]
    spectra = torch.fft.rfft(moves, 2 * T)[:, None] * torch.fft.rfft(theirs, 2 * T).conj()
    lags = torch.fft.irfft(spectra)[..., 1 : most + 1].abs().argmax(2) + 1
    places = torch.arange(T) - lags[..., None]
    shifted = theirs.gather(2, places.clamp(min=0)) * (places >= 0)
    gram = shifted @ shifted.mT
    ridge = torch.diag_embed(0.01 * gram.diagonal(dim1=1, dim2=2) + 1e-9)
    gains = torch.linalg.solve(gram + ridge, shifted @ moves[..., None])  # [S, K, 1]
    explained = (shifted * gains).sum(1).square().sum(1) / moves.square().sum(1).clamp(min=1e-9)
    # The best of many lags explains a little of any series.
    chance = found.shape[1] * 2 * math.log(2 * most) / moves.count_nonzero(1).clamp(min=1)
    explained = (explained - chance).relu() / (1 - chance).clamp(min=0.5)
    return {
        "lags": F.pad(lags, (0, 0, 1, 0), value=1),
        "gains": F.pad(gains[..., 0], (0, 0, 1, 0)),
        "explained": F.pad(explained[:, None], (0, 0, 1, 0)),
    }


def _side_by_side(data: Dataset) -> tuple[Tensor, Tensor, Tensor]:
    """`[T, S]`, up to the last validation row: the scaled target, and which part each lies in."""
    series, values = data.panel.series, data.scaled()[:, -1]
    end = int((series.starts + data.cutoffs[1]).max())
    own = np.arange(max(end - MOST_STEPS, 0), end)[:, None] - series.starts
    rows = series.offsets + own.clip(0, series.lengths - 1)
    is_there = (own >= 0) & (own < data.cutoffs[1]) & data.panel.has_target()[rows]
    is_train = is_there & (own < data.cutoffs[0])
    return torch.tensor(values[rows]), torch.tensor(is_train), torch.tensor(is_there & ~is_train)
