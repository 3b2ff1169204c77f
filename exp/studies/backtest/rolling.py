"""A backtest's plan, and the forecasts of one fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from data_provider.calendars import Integers
from data_provider.errors import InputError
from data_provider.log import silenced
from data_provider.panel import Panel, Values
from data_provider.series import name_some
from exp.config.options import Config, DataOptions
from exp.evaluation.cutoffs import at_times, last_horizons
from exp.evaluation.metrics import QUANTILES, Cases
from exp.runner import experiment
from exp.training.auto.lookback import seasons
from exp.training.data import with_roles

MOST_FORECASTS = 50_000_000  # values of all models together, each with its quantiles: 4 GB


class Schedule(NamedTuple):
    """The flags of these names."""

    windows: int | None = None
    cutoffs: Sequence[str] | None = None
    refit_every: int | None = None
    season: int | None = None


@dataclass(frozen=True)
class Rolling:
    panel: Panel  # with the targets that are scored
    rows: Integers  # [windows, S]: seen by each series at each cutoff; 0 if it takes no part
    horizon: int
    season: int  # that scales the errors
    refit_every: int

    @classmethod
    def of(cls, config: Config, panel: Panel, schedule: Schedule, models: int) -> Self:
        if schedule.windows and schedule.cutoffs:
            raise InputError("--windows and --cutoffs both say where to forecast from. Remove one.")
        panel, H = _history(config, panel), config.pred_len
        if schedule.cutoffs:
            rows = at_times(panel, H, schedule.cutoffs)
        else:
            rows = last_horizons(panel, H, schedule.windows)
        count = np.count_nonzero(rows) * H * len(panel.schema.targets) * models
        if count > MOST_FORECASTS:
            raise InputError(
                f"this backtest has {count:,} forecast values; the limit is {MOST_FORECASTS:,}. "
                "Use fewer --windows, --models or series."
            )
        season = schedule.season or config.cycle or next(iter(seasons(panel)), 1)
        return cls(panel, rows, H, season, schedule.refit_every or len(rows))

    @cached_property
    def cases(self) -> Cases:
        windows, series = self.rows.nonzero()
        rows = self.rows[windows, series]
        return Cases.of(self.panel, windows, series, rows, self.horizon, self.season)

    def folds(self) -> list[Integers]:
        """The cutoffs that share a fit, which learns from the rows before the first."""
        return np.split(self.rows, range(self.refit_every, len(self.rows), self.refit_every))

    def notes(self) -> list[str]:
        is_out, labels = self.rows.max(axis=0) == 0, self.panel.series.labels
        unscored = f"not scored, as no cutoff lies within them: {name_some(labels[is_out])}"
        first = (self.panel.series.starts + self.rows[0])[self.rows[0] > 0]
        uneven = (
            "the series end at different dates, so one that ends early is forecast by a model that "
            "has learned from later dates of the others. --cutoffs gives all series the same dates"
        )
        is_uneven = bool(self.panel.time.calendar and np.ptp(first))
        return [*self.panel.notes, *[unscored] * bool(is_out.any()), *[uneven] * is_uneven]


def forecast_fold(
    config: Config, panel: Panel, rows: Integers, targets: Sequence[str]
) -> tuple[Values, list[str]]:
    """`[1 + 9, N, H, targets]` for the cutoffs `rows`, in the order of their cases; and notes."""
    panel = _history(config, panel)
    with silenced():
        exp = experiment(config, panel.cut(0, _learned(panel, rows[0])))
        first = exp.train()
        predictor = exp.finish(first if config.refit else exp.calibrate(first))
        forecasts = [predictor.from_cutoffs(panel, each, QUANTILES) for each in rows]
    places = {name: i for i, name in enumerate(predictor.schema.targets)}
    scored = [i for i, name in enumerate(targets) if name in places]
    values = np.full(
        (1 + len(QUANTILES), np.count_nonzero(rows), config.pred_len, len(targets)), np.nan
    )
    own = np.concatenate([[f.mean, *f.quantiles.values()] for f in forecasts], axis=1)
    values[..., scored] = own[..., [places[targets[i]] for i in scored]]
    return values, [*exp.network.unheard(), *predictor.remarks()]


def _history(config: Config, panel: Panel) -> Panel:
    return with_roles(panel, config.only(DataOptions), None, list(config.target or ())).history()


def _learned(panel: Panel, rows: Integers) -> Integers:
    """A series that ended before all these cutoffs is learned from too."""
    series = panel.series
    has_ended = series.ends <= (series.starts + rows)[rows > 0].min()
    return np.where((rows == 0) & has_ended, series.lengths, rows)
