"""Taking missing targets out of a least-squares fit.

A target that is set to its own forecast has no error, and so no say. Fitting and setting in turn
leads to the fit without it.
"""

import torch
from torch import Tensor

from layers.Normalization import window_statistics
from models.closed_form.moments import sliding_mean

MOST_ELEMENTS = 1 << 24  # of the windows that are kept. Beyond it, they are a sample.

Products = tuple[Tensor, Tensor, Tensor]  # means: of features and targets, xx, xy and yy


class MissingTargets:
    """The windows of `rows` `[T, C]` that have a target that is not `observed`."""

    def __init__(self, rows: Tensor, observed: Tensor, L: int, H: int, use_norm: bool) -> None:
        rows, missing = rows.cpu(), ~observed.cpu()
        lacks = sliding_mean(missing[L:].float(), H) > 0  # [windows, C]
        places = lacks.nonzero()
        count = min(len(places), MOST_ELEMENTS // (L + H))
        drawn = torch.randperm(len(places), generator=torch.Generator().manual_seed(0))[:count]
        starts, channels = places[drawn].T
        self.weight = len(places) / max(count, 1) / lacks.numel()
        self.missing = missing[L:].unfold(0, H, 1)[starts, channels]  # [count, H]
        x, y = rows.unfold(0, L + H, 1)[starts, channels].split([L, H], dim=1)
        mean, std = window_statistics(x) if use_norm else (0, torch.ones_like(x[:, :1]))
        self.x, self.y = torch.cat([x - mean, std], dim=1), (y - mean) * self.missing

    def imputed(self, filled: Products, weight: Tensor) -> Products:
        """The products of the rows as `filled`, with the forecasts of `weight` in the gaps."""
        xx, xy, yy = filled
        forecast = (self.x @ weight.T).mul_(self.missing)
        yy = yy + self.weight * (forecast.square().sum() - self.y.square().sum())
        return xx, xy + self.weight * (self.x.T @ forecast.sub_(self.y)), yy
