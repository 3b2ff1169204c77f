"""From a sheet's rows to those of a panel: each series over its own span, or as channels."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from data_provider.calendars import DAY, Months
from data_provider.reader.file_format import Columns, FileFormat, GridFormat
from data_provider.reader.grid import (
    Placed,
    Values,
    end_to_end,
    fill,
    grid_notes,
    grid_stamps,
    last_step,
    place,
    side_by_side,
    timeline,
)
from data_provider.reader.limits import check_size
from data_provider.reader.numbers import read_words
from data_provider.reader.resampling import incomplete
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import Ids
from data_provider.reader.time.stamps import Time
from data_provider.series import Series, name_some
from data_provider.timeline import Timeline


class Filled(NamedTuple):
    values: Values
    known: Values
    series: Series
    time: Timeline
    notes: list[str]


def split_roles(rows: Values, columns: Columns) -> list[Values]:
    """Those of the channels, of the known inputs and of the static ones."""
    return np.split(rows, np.cumsum([columns.n_measured, len(columns.known)]), axis=1)


def on_grid(sheet: Sheet, rows: Values, time: Time | None, ids: Ids, form: FileFormat) -> Filled:
    columns, grid, numbers = form.columns, form.grid, ids.series
    placed, count = place(sheet, time, numbers, grid), len(ids.typed)
    measured, given, static = split_roles(rows, columns)
    notes = grid_notes(rows, time, placed, numbers, grid)
    if is_long := bool(columns.ids) and columns.is_long:
        series = _spans(measured, placed, ids, grid)
        if time and grid.calendar and not grid.resample and count > 1:
            series = replace(series, shifts=_shifts(sheet, time, placed, ids, grid))
        size = int(series.lengths.sum())
        check_size(sheet.name, max(size, placed.length), rows.shape[1])
        slots = end_to_end(placed, numbers, series)
    else:
        check_size(sheet.name, placed.length, count * rows.shape[1])
        series, slots = Series.single(placed.length), side_by_side(placed, numbers)
    series = replace(series, static=_static(sheet, static, ids, columns)[: len(series)])

    values = fill(measured, time, placed, numbers, slots, grid)
    # An absent row has no price, and two rows of one step do not add theirs up.
    known = np.empty((len(values), given.shape[1]))
    is_word = np.isin(columns.known, columns.words)
    for chosen, rule in ((is_word, "last"), (~is_word, "last" if grid.repeats == "last" else None)):
        if chosen.any():
            merging = replace(grid, absent=None, repeats=rule)
            known[:, chosen] = fill(given[:, chosen], time, placed, numbers, slots, merging)
    if not is_long:
        values, known = values.reshape(placed.length, -1), known[: placed.length]
    if time and grid.recorded and measured.size:
        is_partial = incomplete(sheet, measured, time, placed, numbers, grid)
        if is_long:
            whose = np.arange(count).repeat(series.lengths)
            is_partial = is_partial.reshape(placed.length, count, -1)[slots.steps, whose]
        is_partial = is_partial & ~np.isnan(values)
        values = np.where(is_partial, np.nan, values)
        if periods := is_partial.any(axis=1).sum():
            notes.append(f"{periods:,} period(s) that the rows cover only in part are missing")
    return Filled(values, known, series, timeline(time, placed, grid), notes)


def _spans(measured: Values, placed: Placed, ids: Ids, grid: GridFormat) -> Series:
    """From each series' first row to its last. Where absent rows are zeros, to the file's end."""
    kept = slice(None) if placed.is_kept.all() else placed.is_kept
    first, last = np.full(len(ids.typed), placed.length - 1), np.zeros(len(ids.typed), np.int64)
    np.minimum.at(first, ids.series[kept], placed.slots[kept])
    np.maximum.at(last, ids.series[kept], placed.slots[kept])
    if grid.absent == "zero":
        last = last.clip(last_step(measured, placed))
    return Series((last - first + 1).clip(1), first, ids.labels, ids.typed)


def _shifts(sheet: Sheet, time: Time, placed: Placed, ids: Ids, grid: GridFormat) -> Any:
    """For each series whose stamps all lie equally far from their steps. None if none has any."""
    assert grid.calendar
    moved = grid_stamps(time, grid) - grid.calendar.stamps(placed.first + placed.slots)
    if not (moved := np.where(placed.is_kept, moved.view(np.int64), 0)).any():
        return None
    groups = pd.Series(moved).groupby(ids.series)
    low, high = groups.min().to_numpy(), groups.max().to_numpy()
    if (
        isinstance(grid.calendar, Months)
        and (np.minimum(np.abs(low), np.abs(high)) > 7 * DAY).any()
    ):
        raise sheet.refusal(
            "its series are stamped on different days of the month. Add "
            f"--resample {grid.calendar.step} --repeats last to name each period by its start."
        )
    return np.where(low == high, low, 0).astype("timedelta64[us]")


def _static(sheet: Sheet, rows: Values, ids: Ids, columns: Columns) -> Values:
    """`[S, static]`. Rows that leave it empty have no say."""
    if not columns.static:
        return np.empty((len(ids.typed), 0))
    frame = pd.DataFrame(rows, columns=list(columns.static))
    for name in frame.columns.intersection(list(columns.words)):
        frame[name] = frame[name].mask(
            np.array(read_words(sheet, name)[1])[frame[name].to_numpy(int)] == ""
        )
    groups = frame.groupby(ids.series)
    if (varies := groups.min() < groups.max()).any(axis=None):
        name = str(varies.any().idxmax())
        first = int(varies[name].argmax())
        own = frame[name].where(ids.series == first).dropna().drop_duplicates().index[:2]
        whose = f" within {name_some(ids.labels[[first]])}" if len(ids.labels) else ""
        was, then = map(str, sheet.as_written(name).iloc[own])
        raise sheet.refusal(
            f"--static {name} changes{whose}, from {was!r} to {then!r}. Correct that, or name the "
            "column in --known instead."
        )
    return groups.max().to_numpy()
