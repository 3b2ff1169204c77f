"""The forecasts of several models on the same cases, and their scores."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from data_provider.calendars import DAY, Integers
from data_provider.errors import InputError
from data_provider.names import unused_name
from data_provider.panel import Panel, Values
from exp.evaluation.metrics import QUANTILES, Cases, Losses

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OWN_COLUMNS = ("model", "cutoff", "target", "actual", "forecast", *(f"q{q}" for q in QUANTILES))

Seeds = Mapping[int | None, Values]  # a model's forecasts `[1 + 9, N, H, targets]`, by seed


class Backtest:
    """Scores are in the data's units, and are means over a model's seeds.

    Attributes:
        scores: a row for each model, the best first.
        by_series, by_step, by_window, by_hour: the same for each of those.
        forecasts: every forecast, with its time, its cutoff and the actual value.
        notes: what was left out, and why.
    """

    def __init__(
        self, panel: Panel, cases: Cases, models: Mapping[str, Seeds], notes: Sequence[str] = ()
    ) -> None:
        self.panel, self.models, self.notes = panel, models, list(notes)
        self.as_frame: Callable[[pd.DataFrame], Any] = pd.DataFrame  # or another library's
        is_there = ~np.isnan(cases.actual)
        is_common = np.logical_and.reduce(
            [
                is_there,
                *(~np.isnan(each[0]) for seeds in models.values() for each in seeds.values()),
            ]
        )
        if not is_common.any():
            raise InputError("no actual value has a forecast from every model. Check the cutoffs.")
        if lacking := is_there.sum() - is_common.sum():
            self.notes.append(
                f"{lacking:,} of {is_there.sum():,} actual values lack a forecast from some model, "
                "so no model is scored on them"
            )
        if unscaled := np.isnan(cases.scale).sum():
            self.notes.append(
                f"{unscaled:,} forecast(s) follow a history with no change over a season, so they "
                "count in neither SQL nor MASE"
            )
        self.cases, self._scored = cases, cases.only(is_common)

    def __repr__(self) -> str:
        return repr(self._ranked())

    @property
    def scores(self) -> pd.DataFrame:
        return self.as_frame(self._ranked())

    @property
    def best(self) -> str:
        return self._ranked().index[0]

    @property
    def by_series(self) -> pd.DataFrame:
        """And by target."""
        targets, ids = self.panel.schema.targets, self._ids()
        keys = ids.loc[ids.index.repeat(len(targets))].assign(target=np.tile(targets, len(ids)))
        return self._table("series", keys)

    @property
    def by_step(self) -> pd.DataFrame:
        return self._table("step", pd.DataFrame({"step": np.arange(self.steps.shape[1]) + 1}))

    @property
    def by_window(self) -> pd.DataFrame:
        windows = np.arange(self.cases.windows.max() + 1) + 1
        return self._table("window", pd.DataFrame({"window": windows}))

    @property
    def by_hour(self) -> pd.DataFrame | None:
        """Of the local clock. None unless the time step is shorter than a day."""
        return self._table("hour", pd.DataFrame({"hour": range(24)})) if self._has_hours else None

    @property
    def forecasts(self) -> pd.DataFrame:
        parts = (
            self.forecasts_of(model, seed) for model in self.models for seed in self.models[model]
        )
        return self.as_frame(pd.concat(parts, ignore_index=True))

    def forecasts_of(self, model: str, seed: int | None) -> pd.DataFrame:
        values, times = self.models[model][seed], self.times
        case, step, target = np.nonzero(~np.isnan(values[0]))
        shifted = partial(self.panel.series.own_times, self.cases.series[case])
        frame = self._ids().iloc[self.cases.series[case]].reset_index(drop=True)
        frame.insert(0, "model", model + f" seed={seed}" * (len(self.models[model]) > 1))
        frame[unused_name(str(times.name), OWN_COLUMNS)] = shifted(times[self.steps[case, step]])
        frame["cutoff"] = shifted(times[self.steps[case, 0] - 1])
        frame["target"] = pd.Index(self.panel.schema.targets)[target]
        numbers = [each[case, step, target] for each in (self.cases.actual, *values)]
        return frame.assign(**dict(zip(OWN_COLUMNS[3:], numbers, strict=True)))

    def plot(self) -> "Figure":
        """The forecasts of a few series against what came of them."""
        from exp.evaluation.plots import forecasts
        from exp.forecast.drawing import report_look, styles

        with report_look():
            return forecasts(self, styles(list(self.models))).figure

    def seed_scores(self, grouping: str) -> dict[str, list[pd.DataFrame]]:
        return {model: [each[grouping] for each in seeds] for model, seeds in self._scores.items()}

    @cached_property
    def steps(self) -> Integers:
        """`[N, H]`: the places of the forecasts among the `times`."""
        cases = self.cases
        first = self.panel.series.starts[cases.series] + cases.rows
        return first[:, None] + np.arange(cases.actual.shape[1])

    @cached_property
    def times(self) -> pd.Index:
        return self.panel.time.continued(slice(None), self.cases.actual.shape[1]).index()

    @property
    def _has_hours(self) -> bool:
        return bool((calendar := self.panel.time.calendar) and calendar.length < DAY)

    @cached_property
    def _scores(self) -> dict[str, list[dict[str, pd.DataFrame]]]:
        cases, (_, H, T) = self._scored, self._scored.actual.shape
        groupings = {
            "overall": (0, 1),
            "series": (cases.series[:, None, None] * T + np.arange(T), len(self.panel.series) * T),
            "step": (np.arange(H)[:, None], H),
            "window": (cases.windows[:, None, None], cases.windows.max() + 1),
        }
        if self._has_hours:
            groupings["hour"] = pd.DatetimeIndex(self.times).hour.to_numpy()[self.steps, None], 24

        def scored(forecasts: Values) -> dict[str, pd.DataFrame]:
            losses = Losses(cases, forecasts)
            return {name: losses.by(*groups) for name, groups in groupings.items()}

        return {model: list(map(scored, seeds.values())) for model, seeds in self.models.items()}

    def _ranked(self) -> pd.DataFrame:
        return self._mean("overall").droplevel(1).sort_values(["sql", "mase"], kind="stable")

    def _mean(self, grouping: str) -> pd.DataFrame:
        means = {m: sum(s[1:], s[0]) / len(s) for m, s in self.seed_scores(grouping).items()}
        return pd.concat(means, names=["model"])

    def _table(self, grouping: str, keys: pd.DataFrame) -> pd.DataFrame:
        scores = self._mean(grouping).dropna(subset="mae")
        models, places = (scores.index.get_level_values(level) for level in (0, 1))
        keys = keys.iloc[places].reset_index(drop=True)
        parts = models.to_frame(index=False), keys, scores.reset_index(drop=True)
        return self.as_frame(pd.concat(parts, axis=1))

    def _ids(self) -> pd.DataFrame:
        return self.panel.series.ids.rename(columns=partial(unused_name, taken=OWN_COLUMNS))
