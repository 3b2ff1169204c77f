"""Intermittent demand: mostly zeros, and lumps that come when they like.

A rule does best there by forecasting nothing, and its errors say little about the lumps. The
window's own values are the better distribution.
"""

import torch
from torch import Tensor

STEPS = 256  # that are looked at
SMOOTH, LUMPY = (
    0.7,
    1.1,
)  # mean changes, over the mean. Counts at a rate of 2 have 0.8, and of 1, 1.


def lumps(sizes: Tensor, seen: Tensor, season: int, probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """Of windows `[L, R]` that rest on 0: how lumpy each is, from 0 to 1; and its quantiles."""
    sizes, seen = sizes[-STEPS:], seen[-STEPS:]
    count = seen.sum(0).clamp(min=1)
    changes = []
    for lag in (1, season if season < len(sizes) else 1):
        pairs = seen[lag:] * seen[:-lag]
        changes.append(
            ((sizes[lag:] - sizes[:-lag]).abs() * pairs).sum(0) / pairs.sum(0).clamp(min=1)
        )
    ratio = torch.minimum(*changes) / ((sizes * seen).sum(0) / count).clamp(min=1e-3)
    falling = (sizes * seen).T.sort(descending=True).values  # [R, steps]
    ranks = ((1 - probabilities) * count[:, None]).long()
    return ((ratio - SMOOTH) / (LUMPY - SMOOTH)).clamp(0, 1), falling.gather(1, ranks)
