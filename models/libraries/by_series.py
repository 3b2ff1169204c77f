"""A model of statsforecast's, fitted anew to each window of each series."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from statsforecast.models import MSTL, SeasonalNaive
from threadpoolctl import ThreadpoolController
from torch import Tensor

from layers.QuantileHead import PROBABILITIES, Quantiles
from models.libraries.base import LibraryModel, packed

Array = NDArray[np.float64]
LEVELS = [round(100 - 200 * p) for p in PROBABILITIES if p < 0.5]  # the widest first
LONGEST_SEASON = 12  # that a model takes itself. As in R's forecast, STL takes longer ones.


class Series(NamedTuple):
    values: Array  # [rows], in proportion to the file's, with its zero; NaN if missing
    seasons: Sequence[int]  # that it goes through often enough
    horizon: int
    known: Array | None = None  # [rows + horizon, inputs]


Method = Callable[[Series], Array]  # gives `[1 + Q, horizon]`: the mean, then the quantiles


class BySeries(LibraryModel):
    """A series on which the `method` fails gets the seasonal naive forecast, and is counted."""

    reads_past = False

    def __init__(self, configs: Any, method: Method) -> None:
        super().__init__()
        self.name, self.method, self.map = configs.model, method, configs.map
        self.pred_len, self.targets = configs.pred_len, configs.targets
        self.seasons = configs.seasons or ()
        self.forecasts = self.failures = 0

    def forward(
        self, x_enc: Tensor, *unused: Tensor | None, observed: Tensor, zero: Tensor
    ) -> Quantiles:
        return self.forecast(x_enc, observed, zero, None)

    def forecast(
        self, x: Tensor, observed: Tensor, zero: Tensor, known: Tensor | None
    ) -> Quantiles:
        zero = zero[:, self.targets, None].cpu().double()  # [B, T, 1]
        # A window without any value keeps the last one before it.
        observed = observed | ~observed.any(1, keepdim=True)
        values = (x.where(observed, torch.nan)[..., self.targets].mT.cpu().double() - zero).numpy()
        starts = observed[..., self.targets].int().argmax(1).tolist()
        inputs = None if known is None else known.cpu().double().numpy()
        series = [
            Series(
                values[window, target, start:],
                self._seasons(x.shape[1] - start),
                self.pred_len,
                None if inputs is None else inputs[window, start:],
            )
            for window, own in enumerate(starts)
            for target, start in enumerate(own)
        ]
        tables, failed = zip(
            *self.map(partial(_fitted, self.method), series, self.name), strict=True
        )
        self.forecasts, self.failures = self.forecasts + len(series), self.failures + sum(failed)
        table = torch.from_numpy(np.stack(tables)).unflatten(0, zero.shape[:2]) + zero[..., None]
        return packed(table[:, :, 1:].mT, x, table[:, :, 0])

    def notes(self) -> list[str]:
        note = f"{self.name} failed in {self.failures:,} of {self.forecasts:,} fits, which"
        return [f"{note} got the seasonal naive forecast"] * bool(self.failures)

    def _seasons(self, rows: int) -> list[int]:
        """The main one has to be there twice, and any other three times."""
        return [n for i, n in enumerate(self.seasons) if rows > (3 if i else 2) * n]


def has_long_seasons(series: Series) -> bool:
    return len(series.seasons) > 1 or sum(series.seasons) > LONGEST_SEASON


def seasonal(series: Series, build: Callable[[int], Any], **inputs: Array) -> Array:
    """By the model that `build` gives for a season's length. MSTL takes long seasons off first."""
    if not has_long_seasons(series):
        return _table(build(sum(series.seasons) or 1), series, **inputs)
    jump = -(-min(series.seasons) // 8)  # as in R, the smoothers are not computed at every step
    steps = {"trend_jump": jump, "low_pass_jump": jump}
    return _table(MSTL(sorted(series.seasons), build(1), steps), series, **inputs)


def _table(model: Any, series: Series, **inputs: Array) -> Array:
    result = model.forecast(_filled(series), series.horizon, level=LEVELS[::-1], **inputs)
    names = [*(f"lo-{n}" for n in LEVELS), "mean", *(f"hi-{n}" for n in LEVELS[::-1])]
    return np.stack([np.asarray(result[name], dtype=float) for name in ("mean", *names)])


def _filled(series: Series) -> Array:
    """A gap follows the seasons' usual course, with a straight line for the rest."""
    values, steps = series.values, np.arange(len(series.values))
    if (is_there := ~np.isnan(values)).all():
        return values
    course = np.full(len(values), np.nanmean(values))
    for season in sorted(series.seasons):
        phases, left = steps[is_there] % season, (values - course)[is_there]
        sums, counts = (np.bincount(phases, each, season) for each in (left, None))
        course += (sums / counts.clip(1))[steps % season]
    line = np.interp(steps, steps[is_there], (values - course)[is_there])
    return np.where(is_there, values, (course + line).clip(np.nanmin(values), np.nanmax(values)))


def _fitted(method: Method, series: Series) -> tuple[Array, bool]:
    """Also says whether it failed. One thread gives the same sums on every machine."""
    values = series.values
    if np.nanmin(values) == np.nanmax(values):
        return np.full((1 + len(PROBABILITIES), series.horizon), values[0]), False
    with warnings.catch_warnings(action="ignore"), _threads().limit(limits=1, user_api="blas"):
        try:
            table = method(series)
            if np.abs(table).max() < np.finfo(np.float32).max:  # which NaN is not
                return table, False
        except Exception:  # statsforecast raises bare ones
            pass
        return _table(SeasonalNaive(next(iter(series.seasons), 1)), series), True


@cache
def _threads() -> Any:
    return ThreadpoolController()
