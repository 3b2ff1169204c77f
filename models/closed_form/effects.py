"""The effects of known inputs, beside a linear forecast of what they leave.

This is a regression with autoregressive errors. Given either part, the other is a least-squares
fit, so the two are solved in turn.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from layers.KnownEffect import KNOTS, Features, KnownEffect
from models.closed_form.least_squares import ridge_forecast
from models.closed_form.window_ridge import Pairs, solve_windows

TURNS = 3
PIECE_ELEMENTS = 1 << 22
# An effect is trusted as far as its rows outweigh this many noisy ones. A group's own needs more.
DOUBT, GROUP_DOUBT = 3, 30


class Sample(NamedTuple):
    x: Tensor  # [B, C, L]
    y: Tensor  # [B, C, H], with NaN where it is missing
    steps: Tensor  # [B, L + H]
    known: Tensor | None  # [B, L + H, known]
    static: Tensor | None  # [B, static]


def solve_effects(
    effect: KnownEffect, train: Sample, validation: Sample, season: int, *, refit: bool
) -> tuple[Tensor, float]:
    """Fit `effect`, and give the linear forecast's weight and its penalty."""
    learned = [train, validation] if refit else [train]
    for features, name in ((effect.known, "known"), (effect.static, "static")):
        if getattr(train, name) is not None:
            _measure(features, torch.cat([getattr(s, name).flatten(0, -2) for s in learned]).cpu())
    effect.weight.zero_()
    # From the window's mean, so that what comes every season is first put down to its cause.
    weight = torch.zeros(train.y.shape[2], train.x.shape[2] + 1)
    for _ in range(TURNS):
        effect.weight.add_(_step(effect, learned, weight.to(effect.weight.device)))
        parts = _residuals(effect, train), _residuals(effect, validation)
        weight, penalty = solve_windows(*parts, season, use_norm=True, refit=refit)
    return weight, penalty


def _measure(features: Features, columns: Tensor) -> None:
    x = columns[:, features.numbers].double()
    if not x.numel():
        return
    mean = x.nanmean(0).nan_to_num()
    x = x.where(~x.isnan(), mean)
    knots = x[:: -(-len(x) // 100_003)].quantile(x.new_tensor(KNOTS), dim=0)
    std = x.std(0, correction=0)
    statistics = torch.stack([mean, std.where(std > 0, 1), *x.aminmax(dim=0), *knots])
    features.statistics.copy_(statistics)


def _pieces(effect: KnownEffect, sample: Sample) -> Iterator[tuple[Tensor, ...]]:
    """Windows and targets less the effects so far, with their features and groups."""
    (B, C, L), T = sample.x.shape, sample.steps.shape[1]
    size = max(PIECE_ELEMENTS // (T * (effect.weight.shape[1] + C)), 1)
    for start in range(0, B, size):
        some = Sample(*(None if part is None else part[start : start + size] for part in sample))  # type: ignore[arg-type]
        features, groups = effect.inputs(*some[2:])
        added = effect(features, groups)
        yield some.x - added[..., :L], some.y - added[..., L:], features, groups


def _residuals(effect: KnownEffect, sample: Sample) -> Pairs:
    xs, ys = zip(*(piece[:2] for piece in _pieces(effect, sample)), strict=True)
    return Pairs.of(torch.cat(xs), torch.cat(ys))


def _step(effect: KnownEffect, samples: list[Sample], weight: Tensor) -> Tensor:
    """`[G, F, C]`: the change of the effects that leaves the least error under `weight`."""
    (G, F, C), H, L = effect.weight.shape, len(weight), weight.shape[1] - 1
    linear = weight[:, :L] + (1 - weight[:, :L].sum(1, keepdim=True)) / L  # with the mean put back
    gram, products = (torch.zeros(shape).double() for shape in ((G * G, F * F), (G, F * C)))
    squares = count = 0.0
    for x, y, features, groups in (p for sample in samples for p in _pieces(effect, sample)):
        errors = (y - ridge_forecast(x, weight, use_norm=True)).mT  # [B, H, C]
        is_there = ~errors.isnan()
        # A feature counts for what the linear forecast does not carry over from its past.
        news = (features[:, L:] - linear @ features[:, :L]) * is_there.any(2, keepdim=True)
        pairs = (groups[:, :, None] * groups[:, None]).flatten(1)  # [B, G·G]
        gram += (pairs.T @ (news.mT @ news).flatten(1)).cpu()
        products += (groups.T @ (news.mT @ errors.nan_to_num_()).flatten(1)).cpu()
        squares, count = squares + errors.square().sum().item(), count + is_there.sum().item()
    gram = gram.view(G, G, F, F).transpose(1, 2).reshape(G * F, G * F)
    doubt = gram.new_full((G, F), GROUP_DOUBT)
    doubt[0] = DOUBT
    penalty = doubt.flatten() * (H * squares / count + 1e-4)  # each row is in up to H windows
    slope = products.view(G * F, C) - penalty[:, None] * effect.weight.view(G * F, C).cpu()
    return torch.linalg.solve(gram + penalty.diag(), slope).view(G, F, C).to(weight)
