"""From what is known about a step to its quantiles, around a blend of simple rules."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import torch
from torch import Tensor, nn

from layers.Zeroed import zeroed

PROBABILITIES = (0.005, 0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975, 0.995)
MOST_SWAY = 6.0  # of a rule's logit, so that one which has failed in the window stays out
WIDEST = 6.0  # the logarithm of the factor by which a gap between quantiles may grow
SLICES = 400  # of equal probability, whose mean is the forecast's


class Quantiles(NamedTuple):
    """What a model of quantiles gives. The floor comes last, after any calibration."""

    own: Tensor  # [B, H, T, Q]
    plain: Tensor  # the same: what it falls back on, and has not learned
    floor: Tensor  # [B, 1, T, 1]: -inf where there is none
    scale: Tensor  # [B, 1, T, 1]: what their loss is measured in
    mean: Tensor | None = None  # [B, H, T], if it is not to come from the quantiles


class QuantileHead(nn.Module):
    """A small network for each step. Untrained, it gives the blend, with a band of its noise.

    It reweighs the rules, shifts the median, and scales the gaps between quantiles, which so never
    cross. All three are relative, and follow a window calmer or wilder than any in training.
    """

    def __init__(self, width: int, n_rule: int) -> None:
        super().__init__()
        Q = len(PROBABILITIES)
        self.network = nn.Sequential(
            nn.GELU(), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.sizes = [n_rule, 1, 1, Q - 1]
        self.out = zeroed(nn.Linear(width, sum(self.sizes)))
        self.doubt = nn.Parameter(torch.zeros(()))  # in the weights that the window's errors give
        scores = normal_scores(PROBABILITIES)
        start = 1.3 * scores * (1 + 0.06 * scores.square())  # a bell with heavier tails
        self.start = nn.Buffer(start, persistent=False)
        self.probabilities = nn.Buffer(torch.tensor(PROBABILITIES), persistent=False)
        below = (torch.arange(Q - 1)[:, None] < torch.arange(Q)).float()
        self.from_median = nn.Buffer(below - below[:, Q // 2, None], persistent=False)

    def forward(
        self, steps: Tensor, shift: Tensor, strays: Tensor, logits: Tensor, noise: Tensor
    ) -> Tensor:
        """`[..., Q]`, less the blend.

        `steps` is `[..., width]`. `strays`, from the blend to each rule, and `logits` are
        `[..., rules]`. `shift` and `noise` are `[..., 1]`.
        """
        sway, own, wide, gaps = self.out(steps + self.network(steps)).float().split(self.sizes, -1)
        logits = logits * (-2 * self.doubt).exp() + MOST_SWAY * (sway * (2 / MOST_SWAY)).tanh()
        reach = self.start.diff() * (wide + gaps).clamp(max=WIDEST).exp()
        with torch.autocast(steps.device.type, enabled=False):
            reach = reach @ self.from_median
        return (logits.softmax(-1) * strays).sum(-1, keepdim=True) + noise * (shift + own + reach)


def to_mean(probabilities: Sequence[float]) -> Tensor:
    """`[Q]`: the weights that take these quantiles to their distribution's mean."""
    return interpolation(probabilities, [(i + 0.5) / SLICES for i in range(SLICES)]).mean(1)


def interpolation(known: Sequence[float], wanted: Sequence[float]) -> Tensor:
    """`[known, wanted]`: from some quantiles to others. It is exact for a normal distribution."""
    own, scores = normal_scores(known), normal_scores(wanted)
    shares = ((scores - own[:-1, None]) / own.diff()[:, None]).clamp(0, 1)  # of each gap
    return -torch.cat([torch.ones_like(shares[:1]), shares, 0 * shares[:1]]).diff(dim=0)


def normal_scores(probabilities: Sequence[float]) -> Tensor:
    return torch.tensor([NormalDist().inv_cdf(p) for p in probabilities])
