"""The linear forecast of `least_squares`, from a sample of windows.

That serves where there are no long unbroken rows: for many series, and for a short one.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from layers.Normalization import window_statistics

PENALTIES = [10 ** (power / 2) for power in range(4, -11, -1)]  # per window, from the largest
SINGLE_RULES = ((0, 0, 0, 0, 0), (1, 0, 0, 0, 0), (0, 1, 0, 0, 1))  # mean, last value, season
DOUBT = 10  # chosen on generated short series
ROUNDS = 6  # in which targets that are missing are set to their own forecast


class Pairs(NamedTuple):
    x: Tensor  # [windows, L]
    y: Tensor  # [windows, H], with NaN where it is missing

    @classmethod
    def of(cls, x: Tensor, y: Tensor) -> "Pairs":
        """From `[B, C, L]` and `[B, C, H]`."""
        return cls(x.flatten(0, 1).cpu(), y.flatten(0, 1).cpu())


def solve_windows(
    train: Pairs, validation: Pairs, season: int, *, use_norm: bool, refit: bool
) -> tuple[Tensor, float]:
    """The weight `[H, L + 1]` with the least validation error, and its penalty.

    The penalty pulls towards a blend of simple rules, which a few windows can already tell.
    With `refit`, the penalty so chosen is applied to all the windows.
    """
    x, y = _centred(validation, use_norm)
    path = _path(train, season, PENALTIES, use_norm)
    best = int(torch.stack([(x @ weight.T - y).square_().nansum() for weight in path]).argmin())
    if refit:
        both = Pairs(*map(torch.cat, zip(train, validation, strict=True)))
        path = _path(both, season, PENALTIES[: best + 1], use_norm)
    return path[best], PENALTIES[best]


def _centred(pairs: Pairs, use_norm: bool) -> tuple[Tensor, Tensor]:
    x, y = pairs
    mean, std = window_statistics(x) if use_norm else (0, torch.ones_like(x[:, :1]))
    return torch.cat([x - mean, std], dim=1), y - mean


def _path(pairs: Pairs, season: int, penalties: list[float], use_norm: bool) -> list[Tensor]:
    x, y = _centred(pairs, use_norm)
    is_there, prior = ~y.isnan(), _blend_of_rules(x, y, season)
    spectrum, basis = torch.linalg.eigh((x.T @ x).double() / len(x))
    xy = basis.T @ (x.T @ (y - x @ prior.T).nan_to_num_()).double() / len(x)
    some = ~is_there.all(1)
    gaps, is_missing, basis = x[some] @ basis.float(), ~is_there[some], basis.float()
    change, path = torch.zeros_like(xy).float(), []  # from the prior, in the eigenbasis
    for penalty in penalties:
        for _ in range(ROUNDS if len(gaps) else 1):
            imputed = gaps.T @ (gaps @ change).mul_(is_missing) / len(x)
            change = ((xy + imputed) / (spectrum.clamp(min=0) + penalty)[:, None]).float()
        path.append(prior + (basis @ change).T)
    return path


def _blend_of_rules(x: Tensor, y: Tensor, season: int) -> Tensor:
    """`[H, L + 1]`. Each rule has one share for all steps."""
    rules = F.pad(_rules(x.shape[1] - 1, y.shape[1], season), (0, 1))  # [rules, H, L + 1]
    every = -(-y.numel() // (1 << 20))
    is_there = ~y[::every].isnan()
    said, truth = (x[::every] @ rules.mT)[:, is_there].double(), y[::every][is_there].double()
    gram, slope = said @ said.T, said @ truth
    # They lean towards the best single rule, as far as there are few horizons to judge by.
    single = torch.tensor(SINGLE_RULES).double()[: 2 + (len(rules) > 3), : len(rules)]
    errors = ((single @ gram) * single).sum(1) - 2 * single @ slope + truth @ truth
    doubt = DOUBT * y.shape[1] * errors.min() / len(truth) / every + 1e-9
    shares = torch.linalg.solve(
        gram + doubt * torch.eye(len(gram)), slope + doubt * single[errors.argmin()]
    )
    return torch.tensordot(shares.float(), rules, 1)


def _rules(L: int, H: int, season: int) -> Tensor:
    """`[rules, H, L]`: the last value, the recent level, a drift, and the season's pattern."""
    span = season if 1 < season <= L else max(min(H, L // 4), 1)
    lag, step = torch.arange(L, 0, -1), torch.arange(H)[:, None]  # lag 1 is the last value
    level, seasons = (lag <= span) / span, L // span
    earliest = ((lag - 1) // span == seasons - 1) / span
    drift = (level - earliest) * (step + (span + 1) / 2) / max((seasons - 1) * span, 1)
    rules = [(lag == 1).float(), level, drift]
    if span == season:
        same_phase, whole = ((lag + step) % span == 0).float(), lag <= seasons * span
        rules.append(same_phase * (lag <= span) - level)
        rules.append(same_phase * whole / seasons - whole / (seasons * span))
    return torch.stack([rule.expand(H, L) for rule in rules])
