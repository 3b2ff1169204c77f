"""The linear forecast that all channels share, solved in closed form with a ridge penalty.

Undoing instance normalisation turns `W (x - mean) / std + b` into `W (x - mean) + b std + mean`.
So the error that is scored is that of a regression of `y - mean` on `x - mean` and `std`. Without
the normalisation, it is one of `y` on `x` and 1.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from layers.Normalization import window_statistics
from models.closed_form.missing_targets import MissingTargets, Products
from models.closed_form.moments import lagged_products, sliding_std, window_gram

PENALTIES = [10 ** (power / 4) for power in range(-24, 13)]  # per window and channel
MOST_ROUNDS, SETTLED = 100, 1e-3  # a round shrinks the missing targets' pull by about their share


class Solution(NamedTuple):
    weight: Tensor  # [H, L + 1], of which the last column is b
    penalty: Tensor
    val_mse: float


def solve_ridge(
    train: Tensor,
    validation: Tensor,
    L: int,
    H: int,
    *,
    use_norm: bool,
    observed: Tensor | None = None,
    refit: bool = False,
) -> Solution:
    """Solve for every penalty, and keep the solution with the least validation error.

    `observed` covers the train rows and then the others, and is false for targets to leave out.
    With `refit`, the penalty so chosen is applied to all the rows.
    """
    parts = train, torch.cat([train[-L:], validation])
    moments = filled = [_moments(rows, L, H, use_norm) for rows in parts]
    solution = _solve(*moments)
    if observed is not None and not observed.all():
        known = observed[: len(train)], observed[len(train) - L :]
        gaps = [MissingTargets(*pair, L, H, use_norm) for pair in zip(parts, known, strict=True)]
        for _ in range(MOST_ROUNDS):
            moments = [g.imputed(m, solution.weight) for g, m in zip(gaps, filled, strict=True)]
            before, solution = solution.weight, _solve(*moments)
            if (solution.weight - before).norm() <= SETTLED * before.norm():
                break
    if not refit:
        return solution
    more = (len(parts[1]) - L - H + 1) / (len(train) - L - H + 1)  # windows, for each train window
    xx, xy, _ = (own + more * other for own, other in zip(*moments, strict=True))
    weight = torch.linalg.solve(xx + solution.penalty * torch.eye(L + 1), xy)
    return solution._replace(weight=weight.T.float())


def _solve(train: Products, validation: Products) -> Solution:
    (xx, xy, _), (val_xx, val_xy, val_yy), H = train, validation, train[1].shape[1]
    # In the eigenbasis of xx, a penalty only rescales the rows of the solution.
    spectrum, basis = torch.linalg.eigh(xx)
    xy, val_xy, val_xx = basis.T @ xy, basis.T @ val_xy, basis.T @ val_xx @ basis
    penalties = torch.tensor(PENALTIES, dtype=xx.dtype)
    scales = 1 / (spectrum.clamp(min=0) + penalties[:, None])  # [penalties, L + 1]
    errors = (scales @ (val_xx * (xy @ xy.T)) * scales).sum(1)
    errors += val_yy - 2 * scales @ (xy * val_xy).sum(1)
    best = errors.argmin()
    return Solution((basis * scales[best] @ xy).T.float(), penalties[best], errors[best].item() / H)


def ridge_forecast(x: Tensor, weight: Tensor, *, use_norm: bool) -> Tensor:
    """`[B, C, L]` to `[B, C, H]`, with a solution's weight."""
    if not use_norm:
        return F.linear(x, weight[:, :-1], weight[:, -1])
    mean, std = window_statistics(x)
    return F.linear(torch.cat([x - mean, std], dim=-1), weight) + mean


def _moments(rows: Tensor, L: int, H: int, use_norm: bool) -> Products:
    """Mean products of the features with each other and the targets, and the targets' square."""
    rows = rows.cpu().double()
    if use_norm:
        rows = rows - rows.mean(0)  # changes no window but for its level, and saves precision
    gram = window_gram(rows, L + H)
    std = sliding_std(rows[:-H], L) if use_norm else torch.ones_like(rows[L + H - 1 :])
    with_std = lagged_products(std, rows, L + H)
    if use_norm:  # as if each window had its input's mean subtracted
        gram = gram - gram[:L].mean(0)
        gram = gram - gram[:, :L].mean(1, keepdim=True)
        with_std = with_std - with_std[:L].mean()
    products = torch.cat([gram[:L], with_std[None]])  # [L + 1, L + H]
    last = torch.cat([with_std[:L], std.square().sum()[None]])
    xx = torch.cat([products[:, :L], last[:, None]], dim=1)
    count = std.numel()
    return xx / count, products[:, L:] / count, gram[L:, L:].trace() / count


def residuals(x: Tensor, y: Tensor, learned: Tensor, penalty: float) -> Tensor:
    """What ridge regressions on `x` `[S, rows, inputs]` leave of `y` `[S, rows, outputs]`.

    Each is fitted to the rows that are `learned`, which is `[S, rows]` or `[rows]`.
    """
    chosen = (x * learned[..., None]).mT
    gram = chosen @ x + penalty * torch.eye(x.shape[2])
    return y - x @ torch.linalg.solve(gram, chosen @ y.to(x.dtype))
