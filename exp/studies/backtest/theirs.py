"""Forecasts that another tool has made, lined up with a backtest's cases."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from data_provider.errors import InputError, listing
from data_provider.names import match
from data_provider.panel import Panel, Values
from data_provider.reader.file_format import NONE, Columns, FileFormat, FileOptions, Markers
from data_provider.reader.read import load
from data_provider.reader.sheet import as_words
from data_provider.reader.sources import Source, open_source
from data_provider.series import SEPARATOR
from exp.evaluation.backtest import Seeds
from exp.evaluation.metrics import QUANTILES
from exp.studies.backtest.rolling import Rolling

KEYS = ("model", "target", "cutoff")  # that may tell a series' rows apart
NO_FORECAST = re.compile(r"y|actual|.*-(lo-|hi-|q)[\d.]+|q?0\.\d+", re.I)


def read_all(
    sources: Sequence[Path | pd.DataFrame], rolling: Rolling
) -> tuple[dict[str, Seeds], list[str]]:
    """By model, and notes."""
    models: dict[str, Seeds] = {}
    notes = []
    for label, values in (pair for data in sources for pair in _lined_up(data, rolling).items()):
        if label in models:
            raise InputError(f"two --forecasts files both hold {label}. Rename one.")
        median = 1 + QUANTILES.index(0.5)
        values[median] = np.where(np.isnan(values[median]), values[0], values[median])
        if (np.isnan(values[1:]) & ~np.isnan(values[0])).any():
            notes.append(f"{label} lacks some of the quantiles q0.1 to q0.9, so it has no SQL")
        models[label] = {None: values}
    return models, notes


def _lined_up(data: Path | pd.DataFrame, rolling: Rolling) -> dict[str, Values]:
    ours, cases, H = rolling.panel, rolling.cases, rolling.horizon
    theirs = _read(open_source(data), ours)
    words = theirs.series.ids.apply(as_words).rename(columns=str.lower)
    own_ids = words.iloc[:, : len(ours.schema.ids)].replace("", "NA")
    labels = own_ids.agg(SEPARATOR.join, axis=1) if own_ids.shape[1] > 1 else own_ids.sum(axis=1)
    series = (
        ours.series.labels.get_indexer(pd.Index(labels)) if ours.schema.ids else 0 * words.index
    )
    keys = words.iloc[:, len(ours.schema.ids) :]
    starts = theirs.series.starts + ours.time.step_of(theirs.time)

    # Each case takes its rows from a run of theirs: the one with its cutoff, if they name cutoffs.
    firsts = ours.series.starts[cases.series] + cases.rows
    wanted = pd.DataFrame({"case": np.arange(len(firsts)), "series": cases.series, "start": firsts})
    runs = keys.assign(series=series, start=starts, run=keys.index)
    pairs = wanted.merge(runs if "cutoff" in keys else runs.drop(columns="start"))
    case, run = pairs["case"].to_numpy(), pairs["run"].to_numpy()
    steps = (firsts[case] - starts[run])[:, None] + np.arange(H)
    is_there = (steps >= 0) & (steps < theirs.series.lengths[run, None])
    rows = np.where(is_there, theirs.series.offsets[run, None] + steps, -1)
    table = np.vstack([theirs.values, np.full(theirs.values.shape[1], np.nan)])

    def is_actual(column: str) -> bool:
        (name,) = match([column], ours.schema.targets)[0]
        actual = cases.actual[case, :, ours.schema.targets.index(name)]
        values = table[rows, theirs.columns.index(column)]
        return bool((np.isclose(values, actual) | np.isnan(values + actual)).all())

    models: dict[str, Values] = {}
    name, targets = data.stem if isinstance(data, Path) else "given", pd.Index(ours.schema.targets)
    for column, places in _point_columns(theirs, ours, is_actual).items():
        model = (
            name if column in ("forecast", "predictions") or match([column], targets)[0] else column
        )
        named = pairs["target"] if "target" in pairs else pd.Series(column, pairs.index)
        target = targets.str.casefold().get_indexer(pd.Index(named.str.casefold()))
        if "target" not in pairs and not match([column], targets)[0]:
            if len(targets) > 1:
                raise InputError(
                    f"{theirs.name} needs a column target, to say what a row forecasts."
                )
            target = 0 * target
        values = np.stack(
            [table[rows, p] if p >= 0 else np.full(rows.shape, np.nan) for p in places]
        )
        for label, part in pairs.groupby(pairs.get("model", pd.Series(model, pairs.index))):
            whole = models.setdefault(
                str(label), np.full((len(places), *cases.actual.shape), np.nan)
            )
            own = part.index[target[part.index] >= 0]
            whole[:, case[own], :, target[own]] = values[:, own].swapaxes(0, 1)
    if not models or any(np.isnan(values[0]).all() for values in models.values()):
        whose = f" of {ours.series.names()[cases.series[0]]}" * bool(ours.schema.ids)
        cutoff, first = ours.time.index()[[firsts[0] - 1, firsts[0]]]
        raise InputError(
            f"{theirs.name} has no forecast that this backtest scores. The first{whose} is for "
            f"{first}, from the cutoff {cutoff}. Check its ids, and give the --pred_len and the "
            "--windows or --cutoffs that it was made with."
        )
    return models


def _read(source: Source, ours: Panel) -> Panel:
    """With a series for each id, model, target and cutoff."""
    sheet = source.sheet(source.find_layout(FileOptions()))

    def column(name: str, other: str = "") -> str:
        spellings = [f"{name}_", name] if name in KEYS else [name]
        if found := match([*spellings, other], sheet.frame.columns)[0]:
            return found[0]
        raise sheet.refusal(
            f"there is no column {name}. It has {listing(list(sheet.frame.columns))}."
        )

    ids = [column(name, "unique_id" * (len(ours.schema.ids) == 1)) for name in ours.schema.ids]
    time = column(ours.time.name, "ds")
    texts = (name for name in match(KEYS, sheet.frame.columns)[0] if name not in (*ids, time))
    keys = [name for name in texts if name.lower() != "target" or name not in sheet.numeric]
    numbers = [name for name in sheet.numeric if name not in (*ids, time, *keys, "unique_id")]
    if not numbers:
        raise sheet.refusal("there is no column of forecasts. Call it forecast.")
    grid = replace(ours.format.grid, absent=None, repeats="last", resample=None, recorded=None)
    form = FileFormat(columns=Columns(is_long=True), markers=Markers((NONE,)), grid=grid)
    options = FileOptions(numbers, time_column=[time], id_column=[*ids, *keys] or [NONE])
    theirs = load(
        source,
        options,
        replace(form, time=replace(form.time, date_format=ours.format.time.date_format)),
    )
    if any("repeated a time step" in note for note in theirs.notes):
        raise sheet.refusal("some times have several forecasts. Add a column cutoff, or model.")
    return theirs


def _point_columns(
    theirs: Panel, ours: Panel, is_actual: Callable[[str], bool]
) -> dict[str, list[int]]:
    """Each column of point forecasts: its place and those of its quantiles, -1 for any it lacks."""
    names = pd.Index(theirs.columns).str.casefold()
    points = [n for n in ("forecast", "predictions") if n in names][:1]
    others = [name for name in theirs.columns if not NO_FORECAST.fullmatch(name)]
    own = match(ours.schema.targets, theirs.columns)[0]
    # A column that is named as the target is a forecast, or the actual values beside models' names.
    points = (
        points
        or [name for name in own if not is_actual(name)]
        or [n for n in others if n not in own]
    )

    def quantile(point: str, q: float) -> int:
        bound = f"{'lo' if q < 0.5 else 'hi'}-{abs(200 * q - 100):.0f}"
        spellings = [f"{point}-q{q}", f"{point}-{bound}", *[f"q{q}", f"{q}"] * (len(points) == 1)]
        return int(names.get_indexer(pd.Index(spellings).str.casefold()).max())

    places = names.get_indexer(pd.Index(points, dtype=object).str.casefold())
    return {
        point: [place, *(quantile(point, q) for q in QUANTILES)]
        for point, place in zip(points, places.tolist(), strict=True)
    }
