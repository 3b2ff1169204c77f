"""A mean and quantiles, by series, time and target. Frames, files and plots are made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from data_provider.errors import InputError, listing
from data_provider.names import match, split_names, unused_name
from data_provider.panel import Panel, Values
from data_provider.reader.file_format import LONG, WIDE
from data_provider.series import Mask
from exp.forecast.calibration import bounds


class Request(NamedTuple):
    """What is wanted besides the mean, and in which form."""

    levels: Sequence[float] = ()
    quantiles: Sequence[float] = ()
    layout: str | None = None

    def suffixes(self) -> dict[str, float]:
        """The ending of each column's name, with its quantile."""
        ends = {
            f"{end}-{level:g}": bound
            for level in self.levels
            for end, bound in zip(("lo", "hi"), bounds(level), strict=True)
        }
        return ends | {f"q{probability:g}": probability for probability in self.quantiles}

    def probabilities(self) -> list[float]:
        return sorted(set(self.suffixes().values()))


@dataclass(frozen=True)
class Forecast:
    """In the input's units. A target that has no value to go on from is NaN."""

    panel: Panel  # the rows that the model saw, and then empty ones for the horizon
    mean: Values  # [S, H, targets]
    quantiles: Mapping[float, Values]
    notes: list[str]

    @property
    def steps(self) -> np.ndarray:
        """`[S, H]`: the places of the forecasts on the panel's timeline."""
        return self.panel.series.ends[:, None] + np.arange(-self.mean.shape[1], 0)

    @property
    def targets(self) -> dict[str, int]:
        """Those that are forecast, in the input's order, each with its place on the last axis."""
        places = {name: i for i, name in enumerate(self.panel.schema.targets)}
        is_there: Mask = ~np.isnan(self.mean[:, 0]).all(axis=0)
        return {n: places[n] for n in self.panel.file_order if n in places and is_there[places[n]]}

    def of(self, names: Sequence[str]) -> Self:
        """Some of the targets, or some of the series."""
        targets, series = list(self.targets), self.panel.series.names()
        found, missing = match(split_names(names, targets), targets)
        if not missing:
            return replace(self, panel=replace(self.panel, file_order=tuple(found)))
        found, unknown = match(split_names(names, series), series)
        if unknown:
            known = listing([*targets, *(series if self.panel.schema.ids else ())])
            missing = match(missing, series)[1] or missing
            raise InputError(f"the model does not forecast {listing(missing)}. It has {known}.")
        chosen = series.isin(found)
        quantiles = {probability: values[chosen] for probability, values in self.quantiles.items()}
        return type(self)(self.panel.take(chosen), self.mean[chosen], quantiles, self.notes)

    def frame(self, request: Request) -> tuple[pd.DataFrame, list[str]]:
        """Indexed by the time, after any ids. Also gives notes on columns with unusual names."""
        panel, ids, H = self.panel, self.panel.schema.ids, self.mean.shape[1]
        if request.layout == LONG and panel.format.columns.ids and not ids:
            raise InputError(
                "this model has a channel for each series, so its forecast is wide. "
                "For a long one, train it again with --task_name forecast and --layout long."
            )
        times, names = panel.time.index(), list(self.targets)
        parts = {"": self.mean} | {s: self.quantiles[p] for s, p in request.suffixes().items()}
        table = np.stack(list(parts.values()), axis=3)[:, :, list(self.targets.values())]
        steps, keys = self.steps.ravel(), []
        if ids and request.layout == WIDE:
            names, steps, table = self._side_by_side(names, table)
        elif ids:
            keys = [panel.series.ids[name].repeat(H) for name in panel.series.ids]
        index = times[steps].rename(unused_name(str(times.name), {*names, *ids}))
        if keys:
            index = panel.series.own_times(np.arange(len(panel.series)).repeat(H), index)
        usual = [f"{name}-{suffix}" for name in names for suffix in list(parts)[1:]]
        taken = {*names, *panel.columns, *ids, str(index.name)}
        renamed = {name: unused_name(name, taken) for name in usual}
        table = table.reshape(len(steps), len(names), len(parts))
        frame = pd.DataFrame(
            np.hstack([table[..., 0], table[..., 1:].reshape(len(steps), -1)]),
            pd.MultiIndex.from_arrays([*keys, index]) if keys else index,
            [*names, *renamed.values()],
        )
        return frame, [
            f"the input has a column {name}, so that column of the forecast is called {other}"
            for name, other in renamed.items()
            if other != name
        ]

    def _side_by_side(self, targets: list[str], table: Values) -> tuple[list[str], Values, Values]:
        """The names, steps and values with a column for each series and target, in name order."""
        labels, (steps, places) = (
            self.panel.series.names(),
            np.unique(self.steps, return_inverse=True),
        )
        wide = np.full((len(steps), len(labels), *table.shape[2:]), np.nan)
        wide[places.reshape(self.steps.shape), np.arange(len(labels))[:, None]] = table
        order = labels.argsort()
        names = pd.MultiIndex.from_product([labels[order], targets]).map("_".join)
        return list(names if len(self.panel.columns) > 1 else labels[order]), steps, wide[:, order]
