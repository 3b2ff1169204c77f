"""Absent and repeated rows. A few are a logger's hiccups. More may mean something, so we ask."""

import numpy as np
import pandas as pd

from data_provider.calendars import DAY, Integers, Ticks
from data_provider.reader.file_format import GridFormat
from data_provider.reader.grid import Mask, Placed, Values, gaps, place, repeats
from data_provider.reader.labels import FEW_REPEATS, SAMPLED_COLUMNS
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import WAY_OUT
from data_provider.reader.time.stamps import Time
from data_provider.reader.time.steps import distinct

FEW = 0.05  # of the rows. A market's holidays leave fewer gaps.
HANDFUL = 3
RARE = 0.1  # of the weeks in which other times have a row
MOST_EMPTY = 20  # steps in one gap, for each row of the file
ANOTHER_KIND = 0.25  # of a later file's rows, which repeat a step as training's did not


def check_rows(
    sheet: Sheet, values: Values, time: Time, series: Integers, grid: GridFormat
) -> None:
    """Ask for `--repeats` and `--absent` where the file does not settle them."""
    placed = place(sheet, time, series, grid)
    found, rows = gaps(time, placed, series), len(values)
    if found.lengths.max(initial=0) > MOST_EMPTY * rows:
        raise sheet.refusal(
            f"nearly all of column {time.name!r} is gaps, {found.longest}. Correct a wrong date, "
            f"choose a longer step with --resample, or use --time_column none. {WAY_OUT}"
        )
    is_repeat, differs = repeats(values, placed, series)
    if not (is_repeat.any() or len(found.lengths)):
        return
    ordered = values[:, :SAMPLED_COLUMNS][np.lexsort((placed.slots, series))]
    are_sales = _may_be_sales(ordered, grid)
    # Rows that are the same are copies, unless most rows are like their neighbours anyway.
    kept = values[~is_repeat, :SAMPLED_COLUMNS]
    is_varied = (np.abs(np.diff(kept, axis=0)) > 0).any(axis=1).sum() > len(kept) / 2
    if are_sales or grid.resample:
        separate, allowed = is_repeat, 0.0
    else:
        separate, allowed = differs if is_varied else is_repeat, FEW_REPEATS * rows
        allowed = min(allowed, HANDFUL) if _is_daily(grid) else allowed
    questions, where = [], None
    if not grid.repeats and separate.sum() > allowed:
        where = pd.Series(separate, sheet.frame.index)
        questions.append(
            f"{separate.sum():,} row(s) share their time step with another. Add --repeats sum if "
            "they are separate amounts, or --repeats mean or --repeats last if they are readings. "
            f"{WAY_OUT} If one has the time of day, name it after the date in --time_column."
        )
    may_be_zero = are_sales or grid.repeats == "sum" or bool(questions)
    allowed = 0 if may_be_zero else max(HANDFUL, FEW * rows)
    is_mostly_empty = found.lengths.sum() > MOST_EMPTY * rows or _has_stray_date(placed)
    if not grid.absent and (rare := _in_rare_slots(placed, grid)).any():
        questions.append(
            f"{time.values[rare].iloc[0]} is at a time of the week that hardly ever has a row. "
            f"Remove the {rare.sum():,} such row(s) to leave those times out of every week. To "
            "keep them, add --absent zero or --absent missing."
        )
    elif not grid.absent and (len(found.lengths) > allowed or is_mostly_empty):
        in_utc = grid.utc_offsets == (0,) and not grid.timezone and grid.by_the_wall
        questions.append(
            f"{found.lengths.sum():,} time step(s) have no row, {found.longest}. Add --absent zero "
            "if nothing happened then, as on a day without a sale, or --absent missing if nothing "
            "was recorded. Or correct a wrong date, or choose a longer step with --resample."
            + " If the hours move with summer time, name their zone with --timezone."
            * in_utc
        )
    if questions:
        raise sheet.refusal(" Also, ".join(questions), where)


def check_fit(sheet: Sheet, values: Values, time: Time, series: Integers, grid: GridFormat) -> None:
    """A later file is read as training's was, unless it is plainly another kind of file."""
    placed = place(sheet, time, series, grid)
    if grid.absent != "zero" and _has_stray_date(placed, newest_only=True):
        gap = gaps(time, placed, series).longest
        raise sheet.refusal(
            f"its last rows lie far from all others, after a gap, {gap}. "
            "Correct a wrong date. If the gap is real, forecast when more rows follow it."
        )
    if (closed := ~placed.is_kept).sum() > max(HANDFUL, FEW * len(values)):
        raise sheet.refusal(
            f"{closed.sum():,} row(s) lie outside the model's calendar, {grid.calendar}. "
            "Remove them, or train a model on this file.",
            pd.Series(closed, sheet.frame.index),
        )
    if not grid.repeats and (differs := repeats(values, placed, series)[1]).mean() > ANOTHER_KIND:
        raise sheet.refusal(
            f"{differs.sum():,} row(s) share their time step with another, unlike in training. "
            "Give the model's series alone, or add --repeats sum, mean or last.",
            pd.Series(differs, sheet.frame.index),
        )


def _may_be_sales(values: Values, grid: GridFormat) -> bool:
    """Whether the values come right down to zero, and yet never are."""
    frame = pd.DataFrame(values)
    low, step = frame.min(), frame.diff().abs().median()
    is_near = (low > 0) & (frame.le(step).mean() > FEW_REPEATS)
    is_count = (frame.fillna(0) % 1 == 0).all() & ((frame == 1).mean() > FEW_REPEATS)
    moving = is_near[step > 0]  # a price or a flag mostly stands still
    return bool((is_near & is_count).any() or (_is_daily(grid) and len(moving) and moving.all()))


def _is_daily(grid: GridFormat) -> bool:
    return grid.calendar is not None and grid.calendar.length >= DAY


def _in_rare_slots(placed: Placed, grid: GridFormat) -> Mask:
    """The rows at a time of the week that has hardly any other, as on one Sunday in a year."""
    per_week = grid.calendar.per_week() if isinstance(grid.calendar, Ticks) else 0
    if not 1 < per_week <= len(placed.slots):
        return np.zeros(len(placed.slots), dtype=bool)
    weeks = np.bincount(distinct(placed.slots) % per_week, minlength=per_week)
    return weeks[placed.slots % per_week] <= RARE * np.median(weeks)


def _has_stray_date(placed: Placed, *, newest_only: bool = False) -> bool:
    """Whether a few rows lie further from the rest than those are long, as with a mistyped year."""
    slots = distinct(placed.slots)
    if len(slots) <= 4 * HANDFUL:
        return False
    longest = (steps := np.diff(slots)).argmax()
    is_at_an_end = len(steps) - longest <= HANDFUL or (longest < HANDFUL and not newest_only)
    return bool(2 * steps[longest] > steps.sum() and is_at_an_end)
