"""A fitted model with its scaling. It is all that a forecast needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from data_provider.calendars import Integers
from data_provider.dataset import Dataset
from data_provider.errors import InputError, listing
from data_provider.known import recoded, with_complete_horizons, with_future, with_holidays
from data_provider.origins import Origins
from data_provider.outliers import without_outliers
from data_provider.panel import Panel, Values
from data_provider.schema import Schema
from data_provider.series import name_some
from data_provider.windows import Batch
from exp.config.options import FORECAST_TASK
from exp.forecast.calibration import Calibration
from exp.forecast.edges import Edges, lost_gains, neighbour_count
from exp.forecast.forecast import Forecast
from exp.forecast.matching import far_plans, far_values, lacks, matched, on_the_clock
from exp.forecast.scaling import Scaling, in_units
from exp.forecast.stretch import Stretch
from exp.training.history import History
from exp.training.network import Network, Prediction

NOTED = 1.2  # times the usual width of an interval


@dataclass(frozen=True)
class Predictor:
    network: Network
    scaling: Scaling
    calibration: Calibration | Stretch | None
    history: History  # of its training
    edges: Edges | None = field(default=None, kw_only=True)  # as they were validated

    @property
    def schema(self) -> Schema:
        return self.network.used_schema

    @property
    def parts(self) -> Sequence[tuple["Predictor", float]]:
        """The single models whose forecasts make up this one's, each with its weight."""
        return [(self, 1.0)]

    def remarks(self) -> list[str]:
        """On how its forecasts so far came about."""
        return self.network.notes()

    def calibrated(self) -> Calibration | Stretch:
        if self.calibration:
            return self.calibration
        raise InputError("this checkpoint is older than intervals. Train it again to get them.")

    def predict(
        self, history: Panel, future: Panel | None = None, quantiles: Sequence[float] = ()
    ) -> Forecast:
        """The steps after each series' history. Of later rows, only known inputs are read."""
        forecast = self.last_horizon(self.ahead(history, future), quantiles)
        is_absent = ~self.scaling.labels.isin(history.series.labels)
        if forecast.panel.schema.ids and is_absent.any():
            absent = name_some(self.scaling.labels[is_absent])
            forecast.notes.append(f"not forecast, as {history.name} has no row of them: {absent}")
        return forecast

    def ahead(self, history: Panel, future: Panel | None) -> Panel:
        """Each series with the rows to forecast, which hold their known inputs.

        Beside a `future`, a few empty targets at the end are missing values, and no plan.
        """
        H, panel = self.network.shape.pred_len, self.matched(history)
        panel = panel.history(H, least_planned=0 if future is None else H)
        if panel.format.grid.absent == "zero":  # a recent cut may lack a series' first zeros
            panel = panel.after_zeros(self.scaling.rows_of(panel) - (panel.series.lengths - H))
        if self.schema.known and future is not None:
            panel = with_future(panel, recoded(future, self.schema), H)
        return with_complete_horizons(panel, H)

    def from_cutoffs(self, panel: Panel, rows: Integers, quantiles: Sequence[float]) -> Forecast:
        """After so many `rows` `[S]` of each series that has any."""
        ends = rows + self.network.shape.pred_len * (rows > 0)
        return self.last_horizon(self.matched(panel).cut(0, ends), quantiles)

    def last_horizon(self, panel: Panel, quantiles: Sequence[float]) -> Forecast:
        """Forecast the last rows of each series, whose values are never read."""
        return self.after(self.with_holidays(panel), quantiles)

    def with_holidays(self, panel: Panel) -> Panel:
        place = self.schema.holidays
        return with_holidays(panel, place, self.schema) if place else panel

    def after(self, panel: Panel, quantiles: Sequence[float]) -> Forecast:
        """The same for a panel that has all inputs."""
        L, H = self.network.shape[:2]
        notes = self.calibrated().doubts(quantiles) if quantiles else []
        ends = panel.series.lengths - H
        past = panel.cut(0, ends)
        scaler, seen = self.scaling.scaler_for(past, self.network.needed_rows), past.ranges()
        first, earlier = (ends - L).clip(0), self.scaling.ranges_of(past)
        recent = past.cut(first, ends)
        notes += lacks(recent, np.isnan(seen[0]), self.network.needed_rows, L)

        shown = _with_past(panel.cut(first, ends + H), recent)
        if self.network.config.task_name == FORECAST_TASK:
            recent = without_outliers(recent, self.network.shape.season, earlier)
        notes = [*recent.notes, *far_values(recent, scaler), *far_plans(panel, H), *notes]
        inputs, opening = _with_past(shown, recent), shown.series.offsets
        if np.isnan(recent.values[recent.series.offsets]).any():  # filled from further back
            before = past.filled(past.values, np.nan)[past.series.offsets + first]
            inputs.values[opening] = np.where(
                np.isnan(shown.values[opening]), before, inputs.values[opening]
            )

        rows = ends - first
        data = Dataset(on_the_clock(inputs, self.schema), np.stack([rows, rows, rows + H]), scaler)
        # By their ids, so that the file's order has no say in which series Chronos reads together.
        order = (
            panel.series.labels.argsort() if self.network.config.library else np.arange(len(rows))
        )
        origins = Origins(order, rows[order], rows, rows + H)
        low, high = np.fmin(seen[0], earlier[0]), np.fmax(seen[1], earlier[1])
        is_short = ends < self.network.needed_rows  # then its equal values may be chance
        high[is_short[:, None] & (high != 0)] = np.inf
        wider, lost = self._widening(recent)
        values = self.forecast(data, origins, np.stack([low, high]), quantiles, wider)
        values = values[:, order.argsort()] if self.network.config.library else values
        notes += [*lost, *self.remarks()]
        values[:, np.broadcast_to(np.isnan(seen[0, :, None, data.targets]), values.shape[1:])] = (
            np.nan
        )
        return Forecast(shown, values[0], dict(zip(quantiles, values[1:], strict=True)), notes)

    def _widening(self, recent: Panel) -> tuple[Tensor | None, list[str]]:
        """The factors for the intervals of targets whose sources lack values, and a note."""
        if not self.edges or neighbour_count(self.network) or not np.isnan(recent.values).any():
            return None, []
        factors = (1 + lost_gains(self.edges, self.network, recent)).sqrt()
        names = [*compress(self.schema.targets, factors.amax((0, 1)) > NOTED)]
        note = f"missing values of other channels leave {listing(names)} less certain than usual"
        return factors, [note] * bool(names)

    def matched(self, panel: Panel) -> Panel:
        config = self.network.config
        return matched(panel, self.schema, needs_clock=bool(config.cycle or config.seasons))

    def forecast(
        self,
        data: Dataset,
        origins: Origins,
        limits: Values,
        quantiles: Sequence[float],
        wider: Tensor | None = None,
    ) -> Values:
        """`[1 + Q, windows, H, targets]`, in the file's units: the mean, then the quantiles.

        `limits` `[2, S, C]` are the lowest and the highest values so far.
        """
        scaled, targets = self.stacked(data, origins, quantiles), data.targets
        if not scaled.isfinite().all():
            raise InputError(
                f"the forecast is not finite. Look for extreme values in {data.panel.name}."
            )
        if wider is not None:
            scaled[1:] += (wider - 1) * (scaled[1:] - scaled[0])
        mean, scale, low, high = (
            torch.from_numpy(each[origins.series, None, targets])
            for each in (data.scaler.mean, data.scaler.scale, *limits)
        )
        for part in scaled:
            part.copy_(in_units(part, mean, scale, low, high))
        return scaled.numpy()

    @torch.no_grad()
    def stacked(self, data: Dataset, origins: Origins, quantiles: Sequence[float]) -> Tensor:
        """The same in scaled units."""
        network, done = self.network, 0
        H, T = network.shape.pred_len, len(self.schema.targets)
        scaled = torch.empty(1 + len(quantiles), len(origins), H, T, dtype=torch.float64)
        for batch in network.batches(network.windows(data, origins), "Forecast"):
            span = slice(done, done := done + len(batch.x_enc))
            scaled[:, span] = self.scaled(batch, quantiles).stacked().cpu()
        return scaled

    def scaled(self, batch: Batch, quantiles: Sequence[float]) -> Prediction:
        """With these quantiles, and no others."""
        if quantiles or isinstance(self.calibration, Stretch):
            return self.calibrated().forecast(self.network, batch, quantiles)
        return self.network.forecast(batch)._replace(quantiles=None)


def _with_past(panel: Panel, past: Panel) -> Panel:
    """With the values of `past` at the start of each series, and none after."""
    values = np.full_like(panel.values, np.nan)
    values[past.series.positions(panel.series.offsets)] = past.values
    return replace(panel, values=values)
