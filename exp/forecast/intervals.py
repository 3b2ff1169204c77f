"""Split conformal intervals: quantiles of the validation errors, by step and by channel.

An error is measured in its window's spread plus the usual spread, so that an interval widens after
a lively stretch. On validation rows that scored better than plain errors, or the spread alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from exp.exp_basic import Exp_Basic
from exp.metrics import Observed
from layers.Normalization import sliding_std, window_statistics

LEVELS = (10, 30, 50, 60, 70, 80, 85, 90, 95, 98, 99)  # that are stored. Others lie between.
REPORTED = (90.0,)
# Windows that overlap say much the same, so a sample of them serves.
LEAST_WINDOWS, MOST_WINDOWS, MOST_ERRORS = 100, 1000, 1 << 25
LEAST_SPREAD = 0.05  # in scaled units, for a channel that happens to be flat
LIVELY, LEAST_LIVELY = 0.01, 50  # the spread of a window that is not flat; a count of their errors


@dataclass(frozen=True)
class Intervals:
    """Plain data, in scaled units, since a checkpoint stores it."""

    levels: Sequence[int]
    quantiles: Tensor  # [levels, H, C]
    usual_spread: Tensor  # [C]
    errors: int  # behind a quantile, in the channel that has the fewest

    def spread(self, seen: Tensor) -> Tensor:
        """`[B, 1, C]`, of windows `[B, L, C]`. Times a quantile, it is half an interval's width."""
        return _spread(seen, self.usual_spread)

    def quantile(self, level: float) -> Tensor:
        """`[H, C]`"""
        place = float(np.interp(level, self.levels, range(len(self.levels))))
        return self.quantiles[math.floor(place)].lerp(self.quantiles[math.ceil(place)], place % 1)

    def rescaled(self, ratio: NDArray[np.float64]) -> Self:
        return replace(self, usual_spread=self.usual_spread * torch.from_numpy(ratio).float())

    def doubts(self, levels: Sequence[float]) -> list[str]:
        return [
            f"the interval of {level:g}% is too narrow: it rests on {self.errors} validation "
            f"error(s), and needs {math.ceil(level / (100 - level))}. Train on more rows"
            for level in levels
            if self.errors < level / (100 - level)
        ]


def calibrate(exp: Exp_Basic) -> Intervals:
    (L, H), (start, end, _) = exp.config.lengths, exp.data.borders
    inputs = exp.data.scaled(slice(start - L - H + 1, end - 1))[:, exp.targets]
    usual = sliding_std(torch.from_numpy(inputs).double(), L).mean(0).float()
    usual = usual.clamp(min=LEAST_SPREAD)
    errors, is_flat = _errors(exp, start, usual)
    table, counts = _table(errors)
    # Errors while a machine is off say nothing of those while it runs.
    if len(flat := is_flat.any(0)[:, 0].nonzero()[:, 0]):
        lively, lively_counts = _table(errors.masked_fill_(is_flat, math.nan)[:, flat])
        if (is_idle := lively_counts < LEAST_LIVELY).any():
            errors, is_flat = _errors(exp, L + H - 1, usual)  # the train rows have to tell
            errors = errors.masked_fill_(is_flat, math.nan)[:, flat[is_idle]]
            lively[..., is_idle], lively_counts[is_idle] = _table(errors)
        table[..., flat] = table[..., flat].fmax(lively)
        counts[flat] = counts[flat].maximum(lively_counts)
    table = table.nan_to_num(table.nan_to_num().max().item())
    return Intervals(LEVELS, table, usual, int(counts.min()))


@torch.no_grad()
def _errors(exp: Exp_Basic, start: int, usual: Tensor) -> tuple[Tensor, Tensor]:
    """`[windows, C, H]`, and whether each window is flat, `[windows, C, 1]`.

    They come from every forecast of the rows from `start` to the test's, so each step has as many.
    """
    (L, H), C = exp.config.lengths, len(usual)
    windows = exp.windows_in(slice(start - L - H + 1, exp.data.borders.val), ahead=H - 1)
    truth = windows.targets.clone()
    truth[: L + H - 1] = math.nan  # the rows before `start`
    starts = _sample(len(windows), min(max(MOST_ERRORS // (H * C), LEAST_WINDOWS), MOST_WINDOWS))
    errors, spreads, done = torch.empty(len(starts), C, H), torch.empty(len(starts), C, 1), 0
    with exp.same_random_numbers_after():
        for batch in exp.batches(replace(windows, truth=truth), starts, "Intervals"):
            span = slice(done, done := done + len(batch.x_enc))
            spreads[span] = _spread(batch.x_enc[..., exp.targets], usual).mT
            forecast, target = exp.forecast(batch)
            errors[span] = (target - forecast).abs_().mT
    return errors.div_(spreads), spreads < usual[:, None] + LIVELY


def _table(errors: Tensor) -> tuple[Tensor, Tensor]:
    """The quantiles `[levels, H, C]`, and each channel's number of errors."""
    quantiles, counts = zip(
        *(_quantiles(e.T.numpy().copy()) for e in errors.unbind(1)), strict=True
    )
    return torch.from_numpy(np.stack(quantiles, axis=2)), torch.tensor(counts)


def _spread(seen: Tensor, usual: Tensor) -> Tensor:
    return window_statistics(seen.mT)[1].mT + usual.to(seen.device)


def _sample(windows: int, count: int) -> Tensor:
    """One from each of `count` stretches, at a place that keeps out of step with any cycle."""
    if windows <= count:
        return torch.arange(windows)
    steps = torch.arange(count, dtype=torch.float64)
    return ((steps + (steps * (5**0.5 - 1) / 2).frac()) * windows / count).long().unique()


def _quantiles(errors: NDArray[np.float32]) -> tuple[NDArray[np.float32], int]:
    """`[levels, H]`, of one channel's `[H, windows]`, and how many a step usually has."""
    errors.sort(axis=1)  # NaN comes last
    counts = (~np.isnan(errors)).sum(axis=1)
    ranks = np.minimum(-(-np.outer(LEVELS, counts + 1) // 100), counts) - 1
    found = errors[np.arange(len(errors)), ranks]
    # A step without an error gets the widest of the others.
    return np.where(counts, found, np.fmax.reduce(found, axis=1)[:, None]), int(np.median(counts))


class Coverage:
    """The share of targets that lie within their intervals, counted batch by batch."""

    def __init__(
        self, intervals: Intervals | None, levels: Sequence[float] | None, observed: Observed
    ) -> None:
        self._intervals, self._share, self._count = intervals, observed.share, 0
        self._quantiles = {
            f"{level:g}": intervals.quantile(level).T.contiguous()  # [C, H]
            for level in levels or REPORTED
            if intervals
        }
        self._within = dict.fromkeys(self._quantiles, 0)

    def spread(self, seen: Tensor) -> Any:
        return self._intervals and self._intervals.spread(seen)

    def add(self, forecast: Tensor, target: Tensor, spread: Any) -> None:
        self._count += target.numel()
        if self._intervals:
            errors = (target - forecast).abs_().div_(spread).mT  # a missing one is within none
            for level, quantile in self._quantiles.items():
                self._within[level] += int((errors <= quantile.to(errors.device)).count_nonzero())

    def shares(self) -> dict[str, float] | None:
        """By level. None for a checkpoint without intervals."""
        return {level: n / (self._count * self._share) for level, n in self._within.items()} or None
