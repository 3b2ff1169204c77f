"""The rows that follow a table, from a checkpoint alone."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from data_provider.errors import InputError, listing
from data_provider.names import match, split_names
from data_provider.splits import Borders
from data_provider.table import Table
from data_provider.timeline import Timeline
from exp.config.resolve import resolve_stored
from exp.exp_basic import Exp_Basic
from exp.forecast.intervals import Intervals
from exp.forecast.matching import as_trained, matched, options_for, plausible
from exp.output.checkpoint import Checkpoint


class Forecast(NamedTuple):
    """Frames are indexed by time, have the channels in the input's order, and are in its units."""

    values: pd.DataFrame
    half_widths: dict[float, pd.DataFrame]  # by level
    history: pd.DataFrame  # the rows that the model saw
    notes: list[str]

    def of(self, columns: Sequence[str]) -> "Forecast":
        names, missing = match(split_names(columns, self.values.columns), self.values.columns)
        if missing:
            known = listing(list(self.values.columns))
            raise InputError(f"the model does not forecast {listing(missing)}. It has {known}.")
        return self._replace(values=self.values[names])

    def frame(self) -> pd.DataFrame:
        """The channels, and then each one's bounds."""
        bounds = {
            self._free(f"{name}-{end}-{level:g}"): self.values[name] + sign * widths[name]
            for name in self.values
            for level, widths in self.half_widths.items()
            for end, sign in (("lo", -1), ("hi", 1))
        }
        return pd.concat([self.values, pd.DataFrame(bounds)], axis=1) if bounds else self.values

    def all_notes(self) -> list[str]:
        ends = [f"{end}-{level:g}" for level in self.half_widths for end in ("lo", "hi")]
        return self.notes + [
            f"the input has a column {usual}, so that bound of {name} is called {self._free(usual)}"
            for name in self.values
            for end in ends
            if self._free(usual := f"{name}-{end}") != usual
        ]

    def _free(self, name: str) -> str:
        """For a bound. A channel and the time keep their names."""
        is_taken = name in self.history.columns or name == self.values.index.name
        return self._free(f"{name}_") if is_taken else name


class Predictor:
    """`given` are the options that a stored model leaves open. One window is quickest on a CPU."""

    def __init__(self, saved: Checkpoint, given: Mapping[str, Any]) -> None:
        self.saved, self.config = saved, resolve_stored({"use_gpu": False, **given}, saved.config)
        self.options, self.trained = options_for(saved, given), saved.file_format()
        self.is_constant = np.isin(saved.data["columns"], saved.data["constant"])  # in training

    def intervals(self) -> Intervals:
        if intervals := self.saved.calibration():
            return intervals
        raise InputError("this checkpoint is older than intervals. Train it again to get them.")

    def example(self, extra_rows: int = 0) -> Table:
        """Noise of each channel's size, for one window and `extra_rows` more."""
        data, units = self.saved.data, self.saved.units()
        steps = np.arange(sum(self.config.lengths) + extra_rows)
        noise = np.random.default_rng(0).standard_normal((len(steps), len(units.mean)))
        time, start = Timeline("row", steps), np.datetime64("2024-01-01", "us")
        if calendar := self.saved.calendar():
            stamps = calendar.stamps(calendar.places(np.array([start])) + steps)
            time = Timeline("date", stamps, calendar)
        return Table(
            data["name"], tuple(data["columns"]), noise * units.scale + units.mean, time, ""
        )

    def experiment(self, table: Table) -> Exp_Basic:
        """The trained model, with `table` as its data. No row is for training."""
        data = as_trained(self.saved, table, Borders(0, 0, len(table)))
        exp = Exp_Basic(self.config, data, verbose=False)
        self.saved.restore(exp.model)
        exp.model.eval()
        return exp

    @torch.no_grad()
    def forecast(self, table: Table, levels: Sequence[float] = ()) -> Forecast:
        L, H = self.config.lengths
        table = plausible(
            self.saved, matched(self.saved, table).until_last_value(self.config.targets), L
        )
        notes = [*table.notes, *_check_history(table, L)]
        exp = self.experiment(table)
        windows = exp.windows_in(slice(-L, None), ahead=H)
        batch = windows.batch(torch.zeros(1, dtype=torch.long, device=exp.device))
        seen = batch.x_enc[..., exp.targets].cpu().clone()  # a model may write to its input
        scaled = exp.forecast(batch)[0][0].cpu()  # [H, C]
        if not scaled.isfinite().all():
            raise InputError(
                f"the forecast is not finite. Look for extreme values in {table.name}."
            )

        names, index = table.columns[exp.targets], table.time.continued(slice(-L, None), H).index()
        index = index.rename(f"{index.name}_") if index.name in names else index
        order = pd.Index(table.file_order).intersection(list(names), sort=False)
        mean, scale = exp.data.scaler.mean[exp.targets], exp.data.scaler.scale[exp.targets]

        def framed(values: Any, rows: slice = slice(-H, None)) -> pd.DataFrame:
            return pd.DataFrame(values, index[rows], names)[order]

        # A channel that has never had another value keeps it, to the last digit.
        known = exp.data.filled[-L:, exp.targets]
        stays = self.is_constant[exp.targets] & np.isclose(known, mean, 1e-9, 0).all(axis=0)
        mean, scale = np.where(stays, known[-1], mean), np.where(stays, 0, scale)
        widths = {}
        if levels:
            intervals = self.intervals()
            spread = intervals.spread(seen)[0]
            widths = {n: framed((intervals.quantile(n) * spread).numpy() * scale) for n in levels}
            notes += intervals.doubts(levels)
        history = framed(table.values[-L:, exp.targets], slice(L))
        return Forecast(framed(scaled.numpy() * scale + mean), widths, history, notes)


def _check_history(table: Table, L: int) -> list[str]:
    """Refuse too little of it, and give notes on what the last `L` rows lack."""
    if len(table) < L:
        raise InputError(
            f"{table.name} has {len(table):,} rows, and the model looks back {L:,}. Give it a "
            "longer history, or train one with a lower --seq_len."
        )
    missing = np.isnan(table.values[-L:])
    silent = np.flatnonzero(missing.all(axis=0))
    if empty := [table.columns[i] for i in silent if np.isnan(table.values[:, i]).all()]:
        raise InputError(
            f"{table.name} has no value of {listing(empty)}. Give a history that has one, or train "
            "a model on other --columns."
        )
    names = listing([table.columns[i] for i in silent])
    filled = f"{missing.sum():,} missing value(s) in the last {L:,} rows repeat the last known one"
    stale = f"the last {L:,} rows have no value of {names}, so do not rely on its forecast"
    return [filled] * bool(missing.any()) + [stale] * bool(len(silent))
