"""Rows in the order of time, one for each step: absent steps get rows, and repeats are merged."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Integers, Stamps
from data_provider.reader.file_format import GridFormat
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import WAY_OUT
from data_provider.reader.time.stamps import Time
from data_provider.reader.time.steps import period_starts
from data_provider.series import Series
from data_provider.timeline import Timeline

MERGED = {"mean": "averaged", "sum": "added up", "last": "replaced by the last"}

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Placed(NamedTuple):
    """Where each of the sheet's rows goes."""

    slots: Integers  # [rows], from 0
    is_kept: Mask  # [rows]: false where a model's calendar has no such step
    first: int = 0  # the calendar's place of slot 0

    @property
    def length(self) -> int:
        return int(self.slots[self.is_kept].max()) + 1


def grid_stamps(time: Time, grid: GridFormat) -> Stamps:
    """By the clock on which the steps are even."""
    return (time.values if grid.by_the_wall else time.instants).to_numpy("datetime64[us]")


def place(sheet: Sheet, time: Time | None, series: Integers, grid: GridFormat) -> Placed:
    """`series` has the number of each row's series."""
    is_kept = np.ones(len(series), dtype=bool)
    if time is None or not grid.has_steps:
        return Placed(_by_row(sheet, time, series), is_kept)
    if not (calendar := grid.calendar):
        counts, places = np.unique(time.values.to_numpy(np.float64), return_inverse=True)
        # Step by step, so that a rounded 0.333 does not add up to a gap.
        steps = np.rint(np.diff(counts) / (grid.count_step or 1)).clip(max=1e12)
        return Placed(np.append(0, steps.cumsum()).astype(np.int64)[places], is_kept)
    stamps = grid_stamps(time, grid)
    if grid.resample:
        stamps = period_starts(calendar, stamps - time.lag.to_timedelta64())
    places, is_kept = calendar.places(stamps), ~calendar.is_closed(stamps)
    if not is_kept.any():
        raise sheet.refusal(f"no row lies on the model's calendar, {calendar}. Check its times.")
    return Placed(places - places[is_kept].min(), is_kept, int(places[is_kept].min()))


def timeline(time: Time | None, placed: Placed, grid: GridFormat) -> Timeline:
    slots, steps = placed.slots[placed.is_kept], np.arange(placed.length)
    if time is None or not grid.has_steps:
        return Timeline("row", steps)
    if not grid.calendar:
        points, step = np.linspace(time.values.min(), time.values.max(), len(steps), retstep=True)
        return Timeline(time.name, points, count_step=step if steps[-1] else grid.count_step or 1)
    offsets = None
    if time.offsets is not None and not grid.by_the_wall and grid.local_habits:
        known = time.offsets[placed.is_kept].groupby(slots).first()
        offsets = known.reindex(steps).ffill().to_numpy("timedelta64[us]")
    points, in_utc = grid.calendar.stamps(placed.first + steps), not grid.by_the_wall
    return Timeline(
        time.name, points, grid.calendar, time.zone, bool(time.zone) and in_utc, offsets
    )


class Slots(NamedTuple):
    """The rows of the filled table."""

    places: Integers  # [rows]: where each of the sheet's rows goes
    steps: Integers  # [cells]: the slot of each


def side_by_side(placed: Placed, series: Integers) -> Slots:
    """Every series at every step, step by step."""
    count = series.max() + 1
    return Slots(placed.slots * count + series, np.arange(placed.length).repeat(count))


def end_to_end(placed: Placed, series: Integers, spans: Series) -> Slots:
    """Each series over its own span."""
    places = placed.slots + (spans.offsets - spans.starts)[series]
    return Slots(places, spans.positions(spans.starts))


def fill(
    values: Values,
    time: Time | None,
    placed: Placed,
    series: Integers,
    cells: Slots,
    grid: GridFormat,
) -> Values:
    """`[cells, columns]`"""
    places, kept = cells.places, placed.is_kept
    if kept.all() and np.array_equal(places, np.arange(len(cells.steps))):
        return values
    rows = np.flatnonzero(kept)
    if grid.repeats == "last" and time is not None:
        rows = rows[::-1] if is_reversed(placed, series) else rows
        rows = rows[np.argsort(time.instants.to_numpy()[rows], kind="stable")]
    filled = np.full((len(cells.steps), values.shape[1]), np.nan)
    if grid.absent == "zero":
        filled[cells.steps <= last_step(values, placed)] = 0
    values, places = values[rows], places[rows]
    filled[places] = values
    if (is_shared := np.bincount(places)[places] > 1).any():
        groups = pd.DataFrame(values[is_shared]).groupby(places[is_shared])
        if grid.repeats in ("sum", "last"):
            merged = groups.sum(min_count=1) if grid.repeats == "sum" else groups.last()
        else:  # a mean of copies would not be exact
            merged = groups.mean().where((low := groups.min()) < groups.max(), low)
        filled[merged.index] = merged
    return filled


def last_step(values: Values, placed: Placed) -> int:
    """The last slot that has a value."""
    return placed.slots.max(initial=0, where=placed.is_kept & ~np.isnan(values).all(axis=1))


def is_reversed(placed: Placed, series: Integers) -> bool:
    steps = _steps(placed, series)
    return bool((steps < 0).sum() > (steps > 0).sum())


def repeats(values: Values, placed: Placed, series: Integers) -> tuple[Mask, Mask]:
    """The rows that repeat an earlier one's step, and those among them that have other values."""
    if _is_in_order(placed, series):
        return (np.zeros(len(series), dtype=bool),) * 2
    places = pd.Series(placed.slots * (series.max() + 1) + series)
    is_repeat = places.duplicated().to_numpy() & placed.is_kept
    if not is_repeat.any():
        return is_repeat, is_repeat
    is_shared = places.isin(places[is_repeat]).to_numpy()
    groups = pd.DataFrame(values[is_shared]).groupby(places[is_shared].to_numpy())
    differs = (groups.min() < groups.max()).any(axis="columns")
    return is_repeat, is_repeat & places.isin(differs.index[differs]).to_numpy()


class Gaps(NamedTuple):
    lengths: Integers  # in steps
    longest: str  # where it lies


def gaps(time: Time, placed: Placed, series: Integers) -> Gaps:
    """Between the rows of each series."""
    rows = np.flatnonzero(placed.is_kept)
    if not _is_in_order(placed, series):
        rows = rows[np.lexsort((placed.slots[rows], series[rows]))]
    lengths = (np.diff(placed.slots[rows]) - 1).clip(0) * (np.diff(series[rows]) == 0)
    if not lengths.any():
        return Gaps(lengths[:0], "")
    before, after = time.values.iloc[rows[lengths.argmax() + np.arange(2)]]
    return Gaps(lengths[lengths > 0], f"the longest from {before} to {after}")


def grid_notes(
    values: Values, time: Time | None, placed: Placed, series: Integers, grid: GridFormat
) -> list[str]:
    """What `fill` does to these rows."""
    notes = []
    if time is not None and grid.has_steps:
        if len((found := gaps(time, placed, series)).lengths):
            kind = "row(s) of zeros" if grid.absent == "zero" else "empty row(s)"
            count = f"{found.lengths.sum():,} {kind} were added for {len(found.lengths):,} gap(s)"
            notes.append(f"{count}, {found.longest}")
        notes += _calendar_notes(time, placed, grid)
    elif time is not None and time.values.groupby(series).diff().nunique() > 1:
        notes.append("the row numbers have gaps, but without a time none can be filled")
    steps = _steps(placed, series)
    falls, rises = (steps < 0).sum(), (steps > 0).sum()
    notes += ["the newest row comes first, so the rows were reversed"] * bool(falls > 2 * rises)
    if disorder := min(falls, rises):
        notes.append(f"the rows were out of order in {disorder:,} place(s), and were sorted")
    is_repeat, differs = repeats(values, placed, series)
    if grid.repeats and is_repeat.any():
        notes.append(
            f"{is_repeat.sum():,} row(s) repeated a time step, and were {MERGED[grid.repeats]}"
        )
    elif is_repeat.any():
        averaged = f"; {differs.sum():,} had other values, which were averaged" * bool(
            differs.any()
        )
        notes.append(f"{is_repeat.sum():,} row(s) repeated a time step{averaged}")
    return notes


def _calendar_notes(time: Time, placed: Placed, grid: GridFormat) -> list[str]:
    if not grid.calendar:
        return []
    notes = []
    if (closed := ~placed.is_kept).any():
        notes.append(
            f"{closed.sum():,} row(s) were left out, as the model's calendar has no such step, "
            f"first {time.values[closed].min()}"
        )
    if grid.resample:
        return notes
    moved = np.abs(grid.calendar.stamps(placed.first + placed.slots) - grid_stamps(time, grid))
    if (moved := moved[placed.is_kept]).any():
        most = pd.Timedelta(moved.max()).round("ms").to_pytimedelta()
        notes.append(
            f"{np.count_nonzero(moved):,} stamp(s) were moved to the nearest step, by up to {most}"
        )
    return notes


def _is_in_order(placed: Placed, series: Integers) -> bool:
    """Series after series, each with rising steps. Such rows need no sorting."""
    follows = (series[1:] == series[:-1]) & (placed.slots[1:] > placed.slots[:-1])
    return bool((follows | (series[1:] > series[:-1])).all())


def _steps(placed: Placed, series: Integers) -> Integers:
    """From each row to the next of its series."""
    order = np.argsort(series, kind="stable")
    return np.diff(placed.slots[order])[np.diff(series[order]) == 0]


def _by_row(sheet: Sheet, index: Time | None, series: Integers) -> Integers:
    """Without a time, nothing tells an empty row from a missing measurement."""
    if index is None and sheet.holes:
        raise sheet.refusal(
            f"line {sheet.holes[0]} is empty, and there is no time column to say whether a "
            "measurement is missing. Remove the line, or write NaN in it."
        )
    steps = pd.Series(1) if index is None else index.values.groupby(series).diff().dropna()
    falls = bool((steps < 0).mean() > 0.5)
    if index is not None and (against := steps >= 0 if falls else steps <= 0).any():
        problem = f"column {index.name!r} is out of order. Sort the rows by time. {WAY_OUT}"
        raise sheet.refusal(problem, against)
    return np.asarray(pd.Series(series).groupby(series).cumcount(ascending=not falls), np.int64)
