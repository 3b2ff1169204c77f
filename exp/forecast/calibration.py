"""Quantiles for any model, from its errors on rows that it has not learned (split conformal).

An error is measured in its window's spread plus the usual spread, so that an interval widens after
a lively stretch, and series of different noise can share one table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_provider.calendars import Integers
from data_provider.dataset import Dataset
from data_provider.origins import Origins
from data_provider.windows import Batch
from exp.training.network import Network, Prediction
from layers.Normalization import window_statistics

LEVELS = (10, 20, 30, 40, 50, 60, 70, 80, 85, 90, 95, 98, 99)  # stored. Others lie between.
# Windows that overlap say much the same, so a sample of them serves.
LEAST_WINDOWS, WINDOWS_A_SERIES, MOST_WINDOWS, MOST_ERRORS = 100, 1000, 20_000, 1 << 24
FLAT, LEAST_LIVELY = 0.01, 50  # the spread of a window that is flat; a count of the others' errors
LEAST_SPREAD = 0.05  # in scaled units, for a channel that happens to be flat
# The errors of a few horizons lean to one side by chance. Their skew counts half at this many.
HORIZONS_FOR_SKEW = 30


def bounds(level: float) -> tuple[float, float]:
    """The quantiles at which an interval of `level` percent ends."""
    return round(0.5 - level / 200, 9), round(0.5 + level / 200, 9)


def probabilities(levels: Sequence[float]) -> list[float]:
    """The median and the bounds of these levels, in order."""
    return sorted([0.5, *(bound for level in levels for bound in bounds(level))])


@dataclass(frozen=True)
class Calibration:
    """Plain data, in scaled units, since a checkpoint stores it."""

    probabilities: Sequence[float]
    quantiles: Tensor  # [Q, H, C], rising along Q
    usual_spread: Tensor  # [C]
    errors: int  # behind a quantile, in the channel that has the fewest
    lag: int  # the spread is the mean change over so many steps; 0 for the standard deviation

    def forecast(self, network: Network, batch: Batch, wanted: Sequence[float]) -> Prediction:
        seen = batch.x_enc[..., network.targets]  # used first, since a model may write to its input
        spread = _spread(seen, self.lag) + self.usual_spread.to(seen.device)  # [B, 1, C]
        steps = torch.stack([self.quantile(p) for p in wanted]).to(seen.device)  # [Q, H, C]
        raw = network.forecast(batch)
        return raw._replace(quantiles=raw.mean.addcmul(steps[:, None], spread).movedim(0, 3))

    def quantile(self, probability: float) -> Tensor:
        """`[H, C]`"""
        place = float(np.interp(probability, self.probabilities, range(len(self.probabilities))))
        return self.quantiles[math.floor(place)].lerp(self.quantiles[math.ceil(place)], place % 1)

    def rescaled(self, ratio: NDArray[np.float64]) -> Self:
        return replace(self, usual_spread=self.usual_spread * torch.from_numpy(ratio).float())

    def doubts(self, wanted: Sequence[float]) -> list[str]:
        return [
            f"the interval of {level:g}% is too narrow: it rests on {self.errors} held-out "
            f"error(s), and needs {math.ceil(level / (100 - level))}. Train on more rows"
            for level in beyond(self.errors, wanted)
        ]


def beyond(errors: int, wanted: Sequence[float]) -> list[float]:
    """The levels of the `wanted` quantiles that so many errors cannot vouch for."""
    levels = dict.fromkeys(round(200 * abs(p - 0.5), 6) for p in wanted)
    return [level for level in levels if errors < level / (100 - level)]


def calibrate(network: Network, data: Dataset, until: Integers, lag: int) -> Calibration:
    """From every forecast of the rows between the train rows and `until`."""
    since = data.cutoffs[0]
    errors, spreads, is_flat = _errors(network, data, since, until, lag)
    # Errors while a machine is off say nothing of those while it runs.
    is_idle = is_flat.any(1) & (_count(errors, ~is_flat) < LEAST_LIVELY)
    if is_idle.any():  # the train rows have to tell
        more = _errors(network, data, 0 * since, since, lag)
        more[0][~is_idle], more[1][~is_idle] = np.nan, np.nan
        errors, spreads, is_flat = (
            np.concatenate(pair, axis=-1)
            for pair in zip((errors, spreads, is_flat), more, strict=True)
        )
    spreads[is_flat & (_count(errors, ~is_flat) >= LEAST_LIVELY)[:, None]] = np.nan
    usual = _usual_change(data, until, lag) if lag else _median(spreads.T).clip(LEAST_SPREAD)
    errors /= (spreads + usual[:, None])[:, None]
    horizons = (until - since).sum() / network.shape.pred_len
    table, counts = _table(errors, skew=horizons / (horizons + HORIZONS_FOR_SKEW))
    quantiles, least = torch.from_numpy(table), int(np.median(counts, axis=1).min())
    return Calibration(probabilities(LEVELS), quantiles, torch.tensor(usual).float(), least, lag)


@torch.no_grad()
def _errors(
    network: Network, data: Dataset, since: Integers, until: Integers, lag: int
) -> tuple[NDArray[Any], ...]:
    """`[C, H, windows]`; and each window's spread and whether it is flat, `[C, windows]`."""
    (L, H), C = network.shape[:2], len(network.schema.targets)
    most = min(max(MOST_ERRORS // (H * C), LEAST_WINDOWS), WINDOWS_A_SERIES * len(since))
    origins = Origins.covering(data, since, until, L, H, min(most, MOST_WINDOWS))
    windows = network.windows(data, origins)
    errors, spreads, done = torch.empty(C, H, len(windows)), torch.empty(2, C, len(windows)), 0
    with network.same_random_numbers_after():
        for batch in network.batches(windows, "Calibration"):
            span, seen = (
                slice(done, done := done + len(batch.x_enc)),
                batch.x_enc[..., data.targets],
            )
            spreads[0, :, span] = std = _spread(seen, 0)[:, 0].T
            spreads[1, :, span] = _spread(seen, lag)[:, 0].T if lag else std
            forecast, target, *_ = network.forecast(batch)
            errors[..., span] = (target - forecast).permute(2, 1, 0)
    return errors.numpy(), spreads[1].numpy(), (spreads[0] < FLAT).numpy()


def _usual_change(data: Dataset, until: Integers, lag: int) -> NDArray[np.float64]:
    """`[C]`: the median series' mean change, in scaled units. Filled-in values have no say."""
    panel = data.panel.cut(0, until)
    size = np.abs(panel.changes(lag)[:, data.targets])
    counts = panel.series.reduce(np.add, ~np.isnan(size))
    sums = panel.series.reduce(np.add, np.nan_to_num(size, copy=False))
    means = np.where(sums > 0, sums, np.nan) / counts.clip(1)
    return _median(means / data.scaler.scale[:, data.targets])


def _median(rows: NDArray[Any]) -> NDArray[np.float64]:
    return np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(LEAST_SPREAD)


def _count(errors: NDArray[Any], chosen: NDArray[np.bool_]) -> Integers:
    """`[C]`: the errors at the first step, in the `chosen` windows."""
    return (~np.isnan(errors[:, 0]) & chosen).sum(1)


def _spread(seen: Tensor, lag: int) -> Tensor:
    if lag:
        return (seen[:, lag:] - seen[:, :-lag]).abs().mean(1, keepdim=True)
    return window_statistics(seen.mT)[1].mT


def _table(errors: NDArray[Any], skew: float) -> tuple[NDArray[Any], Integers]:
    """The quantiles `[Q, H, C]`, and the number of errors `[C, H]`."""
    wanted = np.array(probabilities(LEVELS))
    table, counts = map(np.stack, zip(*(_of_channel(e, wanted, skew) for e in errors), strict=True))
    # A step or a channel without an error gets the widest of the others.
    side = np.sign(wanted - 0.5, dtype=np.float32)
    for axes in (1, (0, 1)):
        if (is_empty := np.isnan(table)).any():
            widest = np.fmax.reduce(table * side, axis=axes, keepdims=True) * side
            np.copyto(table, widest, where=is_empty)
    np.nan_to_num(table, copy=False).sort(axis=2)
    return table.T.copy(), counts


def _of_channel(
    errors: NDArray[Any], wanted: NDArray[Any], skew: float
) -> tuple[NDArray[Any], Integers]:
    """The quantiles `[H, Q]` of errors `[H, windows]`, and their number `[H]`.

    They lie between those of the errors' sizes, to either side, and those of the errors themselves.
    """
    counts = (~np.isnan(errors)).sum(1, keepdims=True)
    side, level = np.sign(wanted - 0.5), 2 * np.abs(wanted - 0.5)

    def ranked(values: NDArray[Any], ranks: NDArray[Any]) -> NDArray[Any]:
        values.sort(axis=1)  # NaN comes last
        return np.take_along_axis(values, ranks.clip(1, counts.clip(1)).astype(int) - 1, axis=1)

    even = side * ranked(np.abs(errors), np.ceil((level * (counts + 1)).round(6)))
    ranks = (wanted * (counts + 1)).round(6)
    signed = ranked(errors, np.where(side < 0, np.floor(ranks), np.ceil(ranks)))
    table = even + skew * (signed - even)
    # An interval of 50% or more holds the forecast itself.
    table[(level >= 0.5) & (table * side < 0)] = 0
    return table.astype(np.float32), counts[:, 0]
