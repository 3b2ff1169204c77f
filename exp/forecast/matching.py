"""Another file for a trained model: whether it fits, and what the user should know about it."""

from dataclasses import replace

import numpy as np

from data_provider.errors import InputError, listing
from data_provider.known import recoded
from data_provider.panel import Panel
from data_provider.reader.numbers import WAY_OUT
from data_provider.reader.spacing import other_step
from data_provider.scaler import Scaler
from data_provider.schema import Schema
from data_provider.series import name_some

FAR_PLAN = 3  # times the range of a known input's history, from its middle
FAR = 20  # standard deviations of the rows that the model has learned


def matched(panel: Panel, trained: Schema, *, needs_clock: bool) -> Panel:
    """With the model's channels and categories, if it keeps time as the training data did."""
    if trained.calendar:
        if not panel.time.calendar:
            raise InputError(f"the model was trained on dates. Give {panel.name} a time column.")
        if panel.time.calendar.step != trained.calendar.step:
            raise other_step(trained.calendar, panel.name, panel.time.calendar)
    elif needs_clock and trained.is_counted and not panel.schema.is_counted:
        raise InputError(
            f"the model's cycle follows a count of time. Give {panel.name} that column."
        )
    panel = panel.select(trained.channels, len(trained.past))
    if not trained.known:
        panel = replace(panel, schema=replace(panel.schema, known=()), known=panel.known[:, :0])
    if not trained.static:
        series = replace(panel.series, static=panel.series.static[:, :0])
        panel = replace(panel, schema=replace(panel.schema, static=()), series=series)
    return recoded(panel, trained)


def on_the_clock(panel: Panel, trained: Schema) -> Panel:
    """Its steps are numbered as they were in training."""
    is_counted = trained.is_counted and panel.schema.is_counted
    schema = replace(panel.schema, calendar=trained.calendar, is_counted=is_counted)
    return replace(panel, schema=schema)


def far_values(recent: Panel, scaler: Scaler) -> list[str]:
    """A short file cannot show that a value is far out, but training can."""
    values, layout, series = recent.values, recent.format.layout, recent.series
    mean = series.spread(scaler.mean)
    if layout and layout.has_unclear_points:
        as_it_is, larger = (np.nansum(np.abs(n * values - mean), axis=0) for n in (1, 1000))
        if len(small := np.flatnonzero(larger < as_it_is)):
            raise InputError(
                f"{recent.name}: {recent.columns[small[0]]} is about a thousand times smaller than "
                f"in training, so its points may stand between thousands. {WAY_OUT}"
            )
    is_far = np.abs(values - mean) > FAR * series.spread(scaler.scale)
    return [
        f"{recent.columns[i]} has {values[is_far[:, i], i][0]:g}{_whose(recent, is_far[:, i])}, "
        "far outside what the model learned. Check its unit, --decimal and --na_values"
        for i in np.flatnonzero(is_far.any(axis=0))
    ]


def far_plans(panel: Panel, horizon: int) -> list[str]:
    """Notes on known numbers of the last horizon that lie far from all earlier ones."""
    schema, notes = panel.schema, []
    is_ahead = np.zeros(len(panel), dtype=bool)
    is_ahead[panel.series.last_rows(horizon)] = True
    for name, levels, values in zip(
        schema.known, schema.levels(schema.known), panel.known.T, strict=True
    ):
        earlier, plan = values[~is_ahead], values[is_ahead]
        low, high = (f.reduce(earlier, initial=np.nan) for f in (np.fmin, np.fmax))
        is_far = np.abs(plan - (low + high) / 2) > FAR_PLAN * (high - low)
        if not levels and high > low and is_far.any():
            notes.append(
                f"{name} is planned as {plan[is_far][0]:g}, but has been {low:g} to {high:g}, so "
                "do not rely on the forecast. Check its unit"
            )
    return notes


def lacks(recent: Panel, is_empty: np.ndarray, needed: int, L: int) -> list[str]:
    """Notes on what the last `L` rows lack. `is_empty` `[S, C]` is of the whole history."""
    series, missing, notes = recent.series, np.isnan(recent.values), []
    if (is_short := series.lengths < needed).any():
        whose = f" for {name_some(series.labels[is_short])}" * bool(recent.schema.ids)
        notes.append(f"the model looks back {L:,} rows, and made do with fewer{whose}")
    if count := (missing & ~series.spread(is_empty)).sum():
        notes.append(
            f"the model makes do without {count:,} missing value(s) in the last {L:,} rows"
        )
    is_stale = series.reduce(np.logical_and, missing) & ~is_empty
    is_target = np.arange(len(recent.columns)) >= len(recent.schema.past)
    for chosen, note in (
        (is_stale, f"the last {L:,} rows have no value of {{}}, so do not rely on its forecast"),
        (is_empty & is_target, "there is no value of {}, so it is not forecast"),
        (is_empty & ~is_target, "there is no value of the input {}, so its usual level stands in"),
    ):
        if chosen.any():
            names = listing([recent.columns[i] for i in np.flatnonzero(chosen.any(axis=0))])
            whose = f" in {name_some(series.labels[chosen.any(axis=1)])}" * bool(recent.schema.ids)
            notes.append(note.format(names + whose))
    return notes


def _whose(panel: Panel, rows: np.ndarray) -> str:
    chosen = panel.series.reduce(np.logical_or, rows)
    return f" in {name_some(panel.series.labels[chosen])}" * bool(panel.schema.ids)
