"""Rows in the order of time, one for each step: gaps get empty rows, and repeats are merged."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider import clock
from data_provider.clock import Integers
from data_provider.reader.counters import INDEX
from data_provider.reader.limits import check_size
from data_provider.reader.reading import Reading, Sheet, Time
from data_provider.reader.stacked import WAY_OUT
from data_provider.timeline import Timeline

MOST_EMPTY = 20  # steps for each one that has a row
MOST_REPEATS = 0.25  # of the rows

Values = NDArray[np.float64]


class Grid(NamedTuple):
    timeline: Timeline
    slots: Integers  # [rows of the sheet]: the step of each


def find_grid(sheet: Sheet, time: Time | None, series: Integers, reading: Reading) -> Grid:
    """`series` has the number of each row's series."""
    if time is None or (INDEX.fullmatch(time.name) and not time.is_dated):
        slots = _by_row(sheet, time, series)
        return Grid(Timeline("row", np.arange(slots.max() + 1)), slots)
    grid = _by_date(sheet, time, series, reading) if time.is_dated else _by_count(sheet, time)
    _note_order(sheet, time, grid.slots, series)
    return grid


def row_for_row(time: Time) -> Grid:
    """Oldest first, but with any gaps and repeats."""
    points = time.instants.to_numpy()
    slots = np.arange(len(points))[:: -1 if points[0] > points[-1] else 1]
    step = clock.time_step(points[slots]) if time.is_dated else None
    return Grid(Timeline(time.name, points[slots], step, time.zone, bool(time.zone)), slots)


def fill(sheet: Sheet, values: Values, grid: Grid, series: Integers) -> Values:
    """`[steps, series · columns]`, with NaN where no row gives a value."""
    steps, count = len(grid.timeline), series.max() + 1
    check_size(sheet.name, steps, count * values.shape[1])
    places = grid.slots * count + series
    if np.array_equal(places, np.arange(steps * count)):
        return values.reshape(steps, -1)
    filled = np.full((steps * count, values.shape[1]), np.nan)
    filled[places] = values
    if (is_shared := np.bincount(places)[places] > 1).any():
        groups = pd.DataFrame(values[is_shared]).groupby(places[is_shared])
        low, high = groups.min(), groups.max()
        differs = (low < high).any(axis="columns")
        _note_repeats(sheet, pd.Series(places, sheet.frame.index), differs.index[differs])
        filled[low.index] = groups.mean().where(low < high, low)
    return filled.reshape(steps, -1)


def _by_row(sheet: Sheet, index: Time | None, series: Integers) -> Integers:
    """Without a time, nothing tells an empty row from a missing measurement."""
    rows = pd.Series(series, sheet.frame.index)
    if index is None and sheet.holes:
        raise sheet.refusal(
            f"line {sheet.holes[0]} is empty, and there is no time column to say whether a "
            "measurement is missing. Remove the line, or write NaN in it."
        )
    steps = pd.Series(1) if index is None else index.values.groupby(series).diff().dropna()
    is_reversed = bool((steps < 0).mean() > 0.5)
    if index is not None and (against := steps >= 0 if is_reversed else steps <= 0).any():
        problem = f"column {index.name!r} is out of order. Sort the rows by time. {WAY_OUT}"
        raise sheet.refusal(problem, against)
    if is_reversed:
        sheet.notes.append("the newest row comes first, so the rows were reversed")
    if steps.nunique() > 1:
        sheet.notes.append("the row numbers have gaps, but without a time none can be filled")
    return np.asarray(rows.groupby(series).cumcount(ascending=not is_reversed), np.int64)


def _by_count(sheet: Sheet, time: Time) -> Grid:
    counts, places = np.unique(time.values.to_numpy(), return_inverse=True)
    steps = np.diff(counts.astype(np.float64))
    usual = np.quantile(steps, 0.5, method="lower") if len(steps) else 1
    # Step by step, so that a rounded 0.333 does not add up to a gap.
    slots = np.append(0, np.rint(steps / usual).clip(max=1e12).cumsum()).astype(np.int64)[places]
    _note_gaps(sheet, time, slots, f"{usual:g}")
    points = np.linspace(counts[0], counts[-1], slots.max() + 1)
    return Grid(Timeline(time.name, points), slots)


def _by_date(sheet: Sheet, time: Time, series: Integers, reading: Reading) -> Grid:
    stamps, step, in_utc = _stamps(time, series, reading.earlier)
    sheet.settled["by_the_wall"] = bool(time.zone) and not in_utc
    if step is None:
        raise sheet.refusal(f"all rows have the same time in column {time.name!r}. {WAY_OUT}")
    slots, first = clock.nearest_steps(stamps, step)
    _note_gaps(sheet, time, slots, step)
    points = clock.stamps_at(first, step, np.arange(slots.max() + 1), like=stamps)
    if (moved := np.abs(points[slots] - stamps)).any():
        most = pd.Timedelta(moved.max()).round("ms").to_pytimedelta()
        count = np.count_nonzero(moved)
        sheet.notes.append(f"{count:,} stamp(s) were moved to the nearest step, by up to {most}")
    return Grid(Timeline(time.name, points, step, time.zone, in_utc), slots)


def _stamps(time: Time, series: Integers, earlier: Any) -> tuple[clock.Stamps, str | None, bool]:
    """The stamps, their step, and whether they are in UTC, as they are where offsets are known.

    But days follow the local clock, and so do steps that are even by that clock alone.
    """
    stamps = time.instants.to_numpy("datetime64[us]")
    order = np.lexsort((stamps, series))
    step = clock.time_step(stamps[order], earlier.get("step"))
    if not time.zone or earlier.get("utc"):
        return stamps, step, bool(time.zone)
    local = time.values.to_numpy("datetime64[us]")
    by_the_wall = clock.time_step(local[order], earlier.get("step")) or ""
    lengths = [len(np.unique(np.diff(each[order]))) for each in (local, stamps)]
    if by_the_wall.endswith(("D", "B", "M")) or earlier.get("by_the_wall", lengths[0] < lengths[1]):
        return local, by_the_wall or None, False
    return stamps, step, True


def _note_gaps(sheet: Sheet, time: Time, slots: Integers, step: str) -> None:
    taken, rows = np.unique(slots, return_index=True)
    if not (empty := np.diff(taken) - 1).any():
        return
    before, after = (time.values.iloc[rows[empty.argmax() + i]] for i in (0, 1))
    longest = f"the longest from {before} to {after}"
    if empty.sum() > MOST_EMPTY * len(taken):
        raise sheet.refusal(
            f"at the time step {step}, nearly all of column {time.name!r} is gaps, {longest}. "
            f"Correct a wrong date, resample the rows, or take them as they come with "
            f"--time_column none. {WAY_OUT}"
        )
    sheet.notes.append(
        f"{empty.sum():,} empty row(s) were added for {np.count_nonzero(empty):,} gap(s), {longest}"
    )


def _note_order(sheet: Sheet, time: Time, slots: Integers, series: Integers) -> None:
    steps = pd.Series(slots, time.values.index).groupby(series).diff()
    falls, rises = steps < 0, steps > 0
    if is_reversed := falls.sum() > rises.sum():
        sheet.notes.append("the newest row comes first, so the rows were reversed")
    if not (against := rises if is_reversed else falls).any():
        return
    # Long stretches of rows that interleave in time are several series.
    stretches = against.cumsum().to_numpy()[np.unique(slots, return_index=True)[1]]
    if not series.any() and against.mean() < 0.05 and (np.diff(stretches) != 0).mean() > 0.25:
        raise sheet.refusal(f"column {time.name!r} starts again. {WAY_OUT}", against)
    sheet.notes.append(f"the rows were out of order in {against.sum():,} place(s), and were sorted")


def _note_repeats(sheet: Sheet, places: pd.Series, differing: pd.Index) -> None:
    repeats = places.duplicated()
    conflicts = repeats & places.isin(differing)
    if conflicts.mean() > MOST_REPEATS:
        raise sheet.refusal(
            f"the time step has another row with other values, here and in {conflicts.sum() - 1:,} "
            f"more places. {WAY_OUT} If another column has a finer time, name it with "
            "--time_column, after the date if it is a time of day. Else resample the rows.",
            conflicts,
        )
    merged = f"; {conflicts.sum():,} had other values, which were averaged" * bool(conflicts.any())
    sheet.notes.append(f"{repeats.sum():,} row(s) repeated a time step{merged}")
