"""How far the levels of windows have ranged, and how they return to the mean."""

import torch
from torch import Tensor

from layers.LevelRange import LevelRange
from layers.Reversion import Reversion
from models.closed_form.moments import lagged_products, sliding_mean

# Walking forward through the benchmarks' train and validation rows, half of the fitted pull did
# better than all of it: now and then a level moves for good.
CAUTION = 0.5
PERIODS = 8


def fit_range(levels: LevelRange, rows: Tensor, seq_len: int) -> None:
    low, high = sliding_mean(rows, seq_len).T.aminmax(dim=1, keepdim=True)
    levels.middle.copy_((low + high) / 2)
    levels.width.copy_(high - low)


def fit_reversion(
    reversion: Reversion, train: Tensor, validation: Tensor, seq_len: int, targets: slice
) -> None:
    """A pull is kept if, on the validation rows, it helps and so do all `targets`' together."""
    L, H, train = seq_len, reversion.share.shape[1], train.double()
    level = sliding_mean(train[:-H], L)  # [windows, C]
    # From the mean so far. The mean of all rows has seen the future, and even a random walk
    # seems to return to it.
    seen = torch.arange(L, L + len(level))[:, None]
    away = level - train.cumsum(0)[L - 1 : -H] / seen
    fall, square = _fall(away, level, train[L:], H)
    share = (fall / square.clamp(min=1e-12)).clamp(0, 1)
    share *= (1 - drift_share(train)).clamp(0, CAUTION)[:, None]

    rows = torch.cat([train[-L:], validation.double()])
    level = sliding_mean(rows[:-H], L)
    fall, square = _fall(level, level, rows[L:], H)
    gain = (share * (2 * fall - share * square)).sum(1, keepdim=True)  # in squared error
    reversion.share.copy_(share * (gain > 0) * (gain[targets].sum() > 0))


def drift_share(rows: Tensor) -> Tensor:
    """`[C]`: the share of the variance of `[T, C]` that lies between long periods."""
    means = torch.stack([period.mean(0) for period in rows.chunk(PERIODS)])
    return means.var(0) / rows.var(0).clamp(min=1e-12)


def _fall(away: Tensor, level: Tensor, later: Tensor, H: int) -> tuple[Tensor, Tensor]:
    """Sums over windows of `away` times the fall from `level`, `[C, H]`, and of its square."""
    products = lagged_products(away, later, H, by_channel=True)
    return (away * level).sum(0)[:, None] - products, away.square().sum(0)[:, None]
