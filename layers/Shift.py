"""Another channel as a channel's forecast: shifted by its lag, scaled, and at the same level."""

import torch
from torch import Tensor
from torch.nn import functional as F


def shifted(
    line: Tensor, seen: int, sources: Tensor, lag: Tensor, slope: Tensor, steps: Tensor
) -> Tensor:
    """`[B, C, K, steps]`, from lines `[B, C, T]` whose first `seen` steps are the window.

    `sources`, `lag` and `slope` are `[C, K]`. Where the window shows both, levels are matched.
    """
    sums = F.pad(line[..., :seen].cumsum(2), (1, 0))
    ours = sums[..., -1:] - _at(sums, torch.arange(len(lag), device=line.device)[:, None], lag)
    offset = (ours - slope * _at(sums, sources, seen - lag)) / (seen - lag).clamp(min=1)
    theirs = _at(line, sources[..., None], (steps - lag[..., None]).clamp(min=0))
    return theirs.mul_(slope[..., None]).add_(offset[..., None])


def _at(lines: Tensor, channels: Tensor, steps: Tensor) -> Tensor:
    """`lines[:, channels, steps]`, but faster."""
    places = channels * lines.shape[2] + steps
    return lines.flatten(1).index_select(1, places.flatten()).unflatten(1, places.shape)
