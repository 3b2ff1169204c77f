"""Whether other channels foretell what a channel's own past misses, before a network is built.

Two regressions forecast the means of the horizon's quarters. One has means of the channel's own
past. The other adds those of its neighbours, and its strongest neighbour shifted by the lag.
A neighbour is another channel or its magnitude.
"""

from functools import partial

import torch
from torch import Tensor

from models.closed_form.candidates import shortlist
from models.closed_form.correlations import (
    TARGETS_AT_ONCE,
    edge_strength,
    lagged_correlation,
    magnitudes,
    past_spans,
    tamed,
)
from models.closed_form.least_squares import residuals
from models.closed_form.moments import running_sums

NEIGHBOURS, PATCHES = 8, 20
SAMPLED_WINDOWS, PARTS = 1024, 4  # of train and of validation; of the horizon
# Of the validation error: that of all targets together, or that of any one.
LEAST_GAIN, LEAST_OWN_GAIN = 0.02, 0.25


def usual_neighbours(n_channel: int, seq_len: int, patch_len: int) -> int:
    """A window of few patches affords more of them, for the same work in the attention."""
    return max(min(PATCHES * min(patch_len, seq_len) // seq_len, n_channel - 1), NEIGHBOURS)


def neighbours_help(
    rows: Tensor,
    T: int,
    L: int,
    H: int,
    targets: slice,
    n_candidate: int | None,
    *,
    use_norm: bool,
) -> bool:
    """`rows` `[rows, C]` lack their cycle. The first T are for training, and the rest validate."""
    middle = rows[:T].median(0).values
    rows = torch.cat([tamed((rows[:T] - middle).T).T + middle, rows[T:]])
    rows = torch.cat([rows, magnitudes(rows, rows[:T])], dim=1)
    sources, lag = _promising(rows[:T], L, H, n_candidate)
    running, spans = running_sums(rows).T.contiguous(), torch.tensor(past_spans(L))
    ends = torch.linspace(0, H, PARTS + 1).long().unique()
    train, validation = (
        torch.linspace(first, last - H, SAMPLED_WINDOWS).long().unique()
        for first, last in ((L, T), (T, len(rows)))
    )
    now, n = torch.cat([train, validation])[:, None], len(train)
    missed = partial(residuals, learned=torch.arange(len(now)) < n)

    def means(channels: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """`[channels, windows, parts]`, between steps counted from each window's end."""
        row = channels[:, None, None]
        level = (running[row, now] - running[row, now - L]) / L * use_norm
        sums = running[row, now + last] - running[row, now + first]
        return (sums / (last - first) - level).where(last > first, 0).float()

    blocks, errors = torch.arange(len(running)).split(TARGETS_AT_ONCE), []
    past = torch.cat([means(some, -spans, torch.tensor(0)) for some in blocks])
    for some in torch.arange(len(sources))[targets].split(TARGETS_AT_ONCE):
        known = (ends - lag[some, None]).clamp(max=0)
        led = means(sources[some, 0], known[..., :-1], known[..., 1:])
        theirs = torch.cat([past[sources[some]].transpose(1, 2).flatten(2), led], dim=2)
        own = torch.cat([past[some], torch.ones_like(led[..., :1])], dim=2).double()
        alone = missed(own, means(some, ends[:-1], ends[1:]), penalty=1e-4 * n)
        theirs = missed(own, theirs, penalty=1e-4 * n)
        theirs /= theirs[:, :n].std(1, correction=0, keepdim=True).clamp(min=1e-3)
        joined = missed(theirs, alone, penalty=n)
        errors.append(torch.stack([alone, joined])[:, :, n:].square().sum((2, 3)))
    alone, joined = torch.cat(errors, dim=1)
    helps_all = joined.sum() < (1 - LEAST_GAIN) * alone.sum()
    return bool(helps_all or (joined < (1 - LEAST_OWN_GAIN) * alone).any())


def _promising(rows: Tensor, L: int, H: int, n_candidate: int | None) -> tuple[Tensor, Tensor]:
    """Each channel's best sources among C channels and then their magnitudes; the first's lag."""
    C = rows.shape[1] // 2
    if (width := max(n_candidate or C, NEIGHBOURS)) < C - 1:
        others = shortlist(rows[:, :C], width)
    else:
        others = (torch.arange(C)[:, None] + torch.arange(1, C)) % C
    lags = lagged_correlation(rows, L, torch.cat([others, others + C], dim=1))
    strength = edge_strength(rows, L, H, lags)
    sizes = strength[:, others.shape[1] :]  # one magnitude joins in, and crowds out no channel
    sizes[sizes < sizes.amax(1, keepdim=True)] = -1
    best = strength.topk(min(NEIGHBOURS, C - 1) + 1).indices
    return lags.source.gather(1, best), lags.lag.gather(1, best[:, :1])
