"""What known and static inputs add to a series, step by step."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

KNOTS = (0.2, 0.5, 0.8)  # the quantiles at which a number's effect may bend
MOST_CATEGORIES, MOST_GROUPS = 40, 16  # of a column. The rarer ones share an effect.
HARMONICS = 3


class Features(nn.Module):
    """Columns as regressors. `levels` has each one's number of categories, or 0 for a number.

    A category gets an indicator, and all but the most frequent share one more, which also serves
    a category that training never saw. A number is standardised. If it `bends`, it also gets
    hinges, and its logarithm if it is positive: a price cut then means the same at any price.
    """

    def __init__(self, levels: Sequence[int], most: int, *, bends: bool) -> None:
        super().__init__()
        self.numbers = [i for i, count in enumerate(levels) if not count]
        self.words = {i: min(count, most) for i, count in enumerate(levels) if count}
        self.bends, per_number = bends, 2 + len(KNOTS) if bends else 1
        self.width = per_number * len(self.numbers) + sum(self.words.values())
        # Of each number: mean, standard deviation, lowest and highest value; then the knots.
        self.statistics = nn.Buffer(torch.ones(4 + len(KNOTS), len(self.numbers)))

    def forward(self, columns: Tensor) -> Tensor:
        """`[..., columns]` to `[..., width]`."""
        mean, std, low, high, *knots = self.statistics
        x = columns[..., self.numbers]
        x = x.where(~x.isnan(), mean).clamp(2 * low - high, 2 * high - low)  # no wild extrapolation
        parts = [(x - mean) / std]
        if self.bends:
            parts += [(x - knot).relu() / std * (knot > low) / 2 for knot in knots]
            share = (x.maximum(low / 2) / mean).where(low > 0, 1)
            parts.append(share.log())
        for i, count in self.words.items():
            code = columns[..., i, None]
            each = code == torch.arange(1, count, device=code.device)
            parts += [(code > 0).to(x.dtype), each.to(x.dtype)]
        return torch.cat(parts, dim=-1)


class KnownEffect(nn.Module):
    """A regression on the known inputs. Static inputs give groups of series effects of their own,
    and a seasonal pattern of their own.
    """

    def __init__(
        self, known: Sequence[int], static: Sequence[int], n_target: int, cycle: int
    ) -> None:
        super().__init__()
        self.known = Features(known, MOST_CATEGORIES, bends=True)
        self.static = Features(static, MOST_GROUPS, bends=False)
        harmonics = torch.arange(1, min(HARMONICS, cycle // 2) + 1 if static else 1)
        angles = torch.arange(max(cycle, 1))[:, None] * harmonics * math.tau / max(cycle, 1)
        self.waves = nn.Buffer(torch.cat([angles.sin(), angles.cos()], dim=1), persistent=False)
        width = self.known.width + self.waves.shape[1] + bool(static)
        shape = (1 + self.static.width, width, n_target)
        self.weight = nn.Parameter(torch.zeros(shape), requires_grad=False)  # [G, F, C]

    def forward(self, features: Tensor, groups: Tensor) -> Tensor:
        """`[B, C, T]`"""
        return (features @ torch.tensordot(groups, self.weight, 1)).mT

    def inputs(
        self, steps: Tensor, known: Tensor | None, static: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The features `[B, T, F]` at the time steps `[B, T]`, and the groups `[B, G]`."""
        features = [self.waves[steps % len(self.waves)]]
        groups = [self.waves.new_ones(steps.shape[0], 1)]
        if known is not None:
            features.append(self.known(known))
        if static is not None:  # a group may have a trend of its own too
            features.append(((steps - steps[:, :1]) / steps.shape[1])[..., None])
            groups.append(self.static(static))
        return torch.cat(features, dim=2), torch.cat(groups, dim=1)
