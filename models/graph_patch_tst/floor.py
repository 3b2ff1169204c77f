"""Zero as a limit of the quantile form's forecasts, and what it means for sparse series."""

import torch
from torch import Tensor, nn

STEPS = 256  # from which lumps are judged
SMOOTH, LUMPY = (
    0.7,
    1.1,
)  # mean changes, over the mean. Counts at a rate of 2 have 0.8, and of 1, 1.


class Floor(nn.Module):
    """A window that rests on zero, as closed days do, is not forecast below it."""

    def __init__(self, n_target: int) -> None:
        super().__init__()
        self.is_signed = nn.Buffer(torch.zeros(n_target, dtype=torch.bool))

    def note(self, rows: Tensor, zero: Tensor) -> None:
        """A target that is negative anywhere in these `[B, steps, T]` never gets a floor."""
        self.is_signed.logical_or_((rows < (zero - _rounding(zero))[:, None]).any(1).any(0))

    def forward(self, y: Tensor, zero: Tensor) -> Tensor:
        """`[R]`, for windows `[L, R]` whose zero is `[B, T]`. It is -inf where there is none."""
        low = y.amin(0).view(zero.shape)
        rests = ((low - zero).abs() <= _rounding(zero)) & ~self.is_signed
        return low.where(rests, -torch.inf).flatten()


def lumps(
    y: Tensor, seen: Tensor, floor: Tensor, season: int, probabilities: Tensor
) -> tuple[Tensor, Tensor]:
    """How intermittent each window `[L, R]` is, from 0 to 1; and its values' quantiles `[R, Q]`.

    On intermittent demand a rule does best by forecasting nothing, and its errors say little about
    the lumps. The window's own values are the better distribution.
    """
    low = y.amin(0)
    sizes, seen = y[-STEPS:] - low, seen[-STEPS:]
    count, changes = seen.sum(0).clamp(min=1), []
    for lag in (1, season if season < len(sizes) else 1):
        pairs = seen[lag:] * seen[:-lag]
        total = ((sizes[lag:] - sizes[:-lag]).abs() * pairs).sum(0)
        changes.append(total / pairs.sum(0).clamp(min=1))
    ratio = torch.minimum(*changes) / ((sizes * seen).sum(0) / count).clamp(min=1e-3)
    share = ((ratio - SMOOTH) / (LUMPY - SMOOTH)).clamp(0, 1) * (floor > -torch.inf)
    falling = (sizes * seen).T.sort(descending=True).values  # [R, steps]
    return share, low[:, None] + falling.gather(1, ((1 - probabilities) * count[:, None]).long())


def _rounding(zero: Tensor) -> Tensor:
    return 1e-6 * (1 + zero.abs())
