"""Periods that regular rows cover only in part. Their sum or mean would be wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd

from data_provider.calendars import Integers
from data_provider.reader.file_format import GridFormat
from data_provider.reader.grid import Mask, Placed, Values, fill, place, side_by_side, timeline
from data_provider.reader.limits import check_size
from data_provider.reader.sheet import Sheet
from data_provider.reader.time.stamps import Time
from data_provider.reader.time.steps import needs_the_wall, period_starts


def as_recorded(grid: GridFormat) -> GridFormat:
    """The grid of the rows themselves."""
    assert grid.recorded
    finer = replace(grid, calendar=grid.recorded, resample=None, recorded=None, local_habits=True)
    return replace(finer, by_the_wall=needs_the_wall(grid.recorded))


def incomplete(
    sheet: Sheet, values: Values, time: Time, placed: Placed, series: Integers, grid: GridFormat
) -> Mask:
    """`[periods, channels]`. A sum needs every step. Else a channel has to reach both ends."""
    finer = as_recorded(grid)
    assert grid.calendar and finer.calendar
    steps = place(sheet, time, series, finer)
    check_size(sheet.name, steps.length, cells=steps.length * (series.max() + 1) * values.shape[1])
    filled = fill(values, time, steps, series, side_by_side(steps, series), finer)
    lacks = np.isnan(filled).reshape(steps.length, -1)
    if grid.repeats != "sum":
        lacks = np.logical_and.accumulate(lacks) | np.logical_and.accumulate(lacks[::-1])[::-1]
    lacks = np.pad(lacks, ((1, 1), (0, 0)), constant_values=True)  # the steps around the file

    stamps = finer.calendar.stamps(steps.first + np.arange(-1, len(lacks) - 1))
    if grid.by_the_wall and (offsets := timeline(time, steps, finer).offsets) is not None:
        stamps = stamps + np.pad(offsets, 1, "edge")
    starts = period_starts(grid.calendar, stamps - time.lag.to_timedelta64())
    is_open = ~grid.calendar.is_closed(starts)
    periods = grid.calendar.places(starts[is_open]) - placed.first
    found = pd.DataFrame(lacks[is_open]).groupby(periods).any()
    return found.reindex(range(placed.length), fill_value=False).to_numpy(bool)
