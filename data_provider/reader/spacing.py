"""The grid that a file's times belong on."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from data_provider.calendars import DAY, HOUR, Integers, Ticks, microseconds
from data_provider.errors import InputError
from data_provider.reader.file_format import GRID_OPTIONS, FileOptions, GridFormat
from data_provider.reader.grid import grid_stamps
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import WAY_OUT
from data_provider.reader.time import steps
from data_provider.reader.time.stamps import Time
from data_provider.reader.time.zones import in_zone

SAME_STEP = 0.02  # steps that differ by less than this share are one, with jitter
SURELY_EVEN = 8  # rows
RESAMPLE = "--resample 1D --repeats sum --absent zero"


def find_grid(
    sheet: Sheet,
    time: Time | None,
    series: Integers,
    options: FileOptions,
    trained: GridFormat | None,
) -> GridFormat:
    """`time` is None for a series by row number. `trained` stands where the flags are silent."""
    said = {name: getattr(options, name) for name in GRID_OPTIONS}
    grid = replace(trained or GridFormat(), **{name: v for name, v in said.items() if v})
    if time is None or not time.is_dated:
        if flags := [name for name in ("resample", "timezone") if said[name]]:
            raise sheet.refusal(f"--{flags[0]} needs dates. Name their column with --time_column.")
        grid = GridFormat(count_step=grid.count_step, absent=grid.absent, repeats=grid.repeats)
        if time is not None and grid.count_step and len(series) == series.max() + 1:
            return grid  # one row for each series shows no step
        return replace(grid, count_step=None) if time is None else _of_count(sheet, time, grid)

    offsets = _utc_offsets(time)
    if trained and trained.calendar:
        _check_clock(sheet, offsets, grid, is_said=bool(options.timezone))
        return _as_trained(sheet, in_zone(time, grid.timezone, series), series, grid)
    zone = getattr(time.zone, "key", getattr(time.zone, "zone", None)) if any(offsets) else None
    time = in_zone(time, grid.timezone, series)
    grid = _of_dates(sheet, time, series, replace(grid, utc_offsets=offsets))
    # Stamps in UTC do not tell whose day it is.
    is_local = bool(grid.timezone or not offsets or any(offsets))
    zone = grid.timezone or (None if grid.by_the_wall else zone)
    return replace(grid, timezone=zone, local_habits=is_local)


def _of_count(sheet: Sheet, time: Time, grid: GridFormat) -> GridFormat:
    counts = steps.distinct(time.values.to_numpy(np.float64))
    if not len(gaps := np.diff(counts)):
        return replace(grid, count_step=grid.count_step or 1.0)
    step = float(np.quantile(gaps, 0.5, method="lower"))
    if not (gaps % 1).any() and gaps.max() < 2**53:
        step = steps.usual_step(gaps.astype(np.int64)) or step
    if (
        grid.count_step
        and not grid.absent
        and not math.isclose(step, grid.count_step, rel_tol=SAME_STEP)
    ):
        raise other_step(f"{grid.count_step:g}", sheet.name, f"{step:g}")
    return replace(grid, count_step=grid.count_step or float(step))


def _of_dates(sheet: Sheet, time: Time, series: Integers, grid: GridFormat) -> GridFormat:
    wall = time.values.to_numpy("datetime64[us]")
    if grid.resample:
        calendar = steps.period_calendar(grid.resample)
        if isinstance(calendar, Ticks):
            calendar = steps.with_closed_slots(
                calendar, steps.period_starts(calendar, wall - time.lag.to_timedelta64())
            )
        grid = replace(grid, calendar=calendar, by_the_wall=steps.needs_the_wall(calendar))
        return _resampled(sheet, time, series, grid)
    own = steps.find_calendar(wall, series)
    if own is None and time.values.nunique() == 1:
        raise sheet.refusal(f"all rows have the same time in column {time.name!r}. {WAY_OUT}")
    if own is None:
        raise sheet.refusal(
            f"column {time.name!r} keeps to no regular step. For a list of transactions, add "
            f"{RESAMPLE}. For readings, add a step and --repeats mean, as in --resample 1h."
        )
    by_the_wall = steps.needs_the_wall(own)
    if time.offsets is not None and HOUR < own.length < DAY and not getattr(own, "open", ()):
        # Steps of several hours may be even by either clock.
        kinds = [
            s.drop_duplicates().sort_values().diff().nunique() for s in (time.values, time.instants)
        ]
        by_the_wall = kinds[0] < kinds[1] or not grid.utc_offsets
    grid = replace(grid, by_the_wall=by_the_wall)
    if not by_the_wall and time.offsets is not None:
        own = steps.at_phase(own, grid_stamps(time, grid))
    return replace(grid, calendar=own)


def _resampled(sheet: Sheet, time: Time, series: Integers, grid: GridFormat) -> GridFormat:
    """With the calendar of the rows themselves, which shows whether a period is complete."""
    calendar, wall = grid.calendar, time.values.to_numpy("datetime64[us]")
    if isinstance(calendar, Ticks) and not grid.by_the_wall and time.offsets is not None:
        offset = time.offsets.iloc[0] // pd.Timedelta(microseconds=1)
        calendar = replace(calendar, phase=-offset % calendar.length)
    assert calendar
    own = steps.find_calendar(wall, series)
    if own and (steps.fill(own, wall) < steps.MOST or len(steps.distinct(wall)) < SURELY_EVEN):
        own = None
    if own and not steps.needs_the_wall(own):
        own = steps.at_phase(own, time.instants.to_numpy("datetime64[us]"))
    if own and own.length > (1 + SAME_STEP) * calendar.length:
        raise sheet.refusal(f"--resample {grid.resample} is shorter than its time step, {own}.")
    return replace(grid, calendar=calendar, recorded=own)


def _as_trained(sheet: Sheet, time: Time, series: Integers, grid: GridFormat) -> GridFormat:
    """Training's steps, wherever in time this file lies."""
    trained, stamps = grid.calendar, grid_stamps(time, grid)
    assert trained
    if grid.resample:
        calendar = steps.period_calendar(grid.resample)
        if calendar.step != trained.step:
            raise other_step(trained, sheet.name, calendar)
        calendar = trained if getattr(trained, "open", ()) else calendar
        return _resampled(sheet, time, series, replace(grid, calendar=calendar))
    calendar = steps.at_phase(trained, stamps)
    distinct = steps.distinct(stamps[~calendar.is_closed(stamps)])
    places = calendar.places(distinct)
    is_on_it = np.array_equal(microseconds(calendar.stamps(places)), microseconds(distinct))
    # Few rows may have no neighbours by chance. Many that are evenly spaced have a longer step.
    is_sparse = grid.absent and (len(places) < SURELY_EVEN or not steps.even_calendar(distinct))
    is_stepless = len(places) < 2 or len(series) == series.max() + 1  # one row for each series
    if not (is_on_it and (is_stepless or np.diff(places).min() == 1 or is_sparse)):
        own = steps.find_calendar(stamps, series)
        if not own or not math.isclose(own.length, calendar.length, rel_tol=SAME_STEP):
            raise other_step(trained, sheet.name, own or "irregular")
    return replace(grid, calendar=calendar)


def _utc_offsets(time: Time) -> tuple[int, ...]:
    if time.offsets is None or not time.zone:
        return ()
    return tuple(sorted(offset // pd.Timedelta("1min") for offset in time.offsets.unique()))


def _check_clock(
    sheet: Sheet, offsets: tuple[int, ...], grid: GridFormat, *, is_said: bool
) -> None:
    """The model knows the hours of the day by one clock, and this file has to tell that clock."""
    trained = grid.utc_offsets
    if is_said or (grid.timezone and offsets) or (grid.calendar and grid.calendar.length >= DAY):
        return
    way_out = f"Give {sheet.name} a time column of the same kind, or name the zone with --timezone."
    if bool(offsets) != bool(trained) and (offsets or not grid.by_the_wall):
        kind = "with" if trained else "without"
        raise InputError(f"the model was trained on dates {kind} a UTC offset. {way_out}")
    # Summer time is an hour away. But +00:00 alone is more likely to be UTC.
    is_near = any(a == b or (abs(a - b) <= 60 and any(offsets)) for a in offsets for b in trained)
    if offsets and not is_near and grid.local_habits and not grid.by_the_wall:
        raise InputError(f"the model was trained on dates with other UTC offsets. {way_out}")


def other_step(trained: object, file: str, found: object) -> InputError:
    return InputError(
        f"the model was trained with the time step {trained}, and that of {file} is {found}. "
        "Give a file with the model's step. --resample merges shorter steps."
    )
