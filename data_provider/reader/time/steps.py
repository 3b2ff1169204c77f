"""The calendar that a file's stamps keep to."""

from dataclasses import replace
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import (
    DAY,
    HOUR,
    LAST,
    MONTH,
    SECOND,
    UNITS,
    Calendar,
    Integers,
    Months,
    Stamps,
    Ticks,
    microseconds,
)
from data_provider.offsets import parse_offset

MOST = 0.9  # of the stamps or steps have to keep to a calendar. The rest may stray.
JITTER = 0.25  # of a step
LUCK = 0.02  # the chance that a slot which is taken for closed was only missed every time
NEWEST = 24  # stamps, which a grid keeps in place if they agree, since a forecast goes on from them
ROLLS: tuple[Literal["forward", "backward"], ...] = ("forward", "backward")


def find_calendar(stamps: Stamps, series: Integers | None = None) -> Calendar | None:
    """None for stamps that come at any time, as transactions do, or that are all the same."""
    times = microseconds(stamps)
    steps = np.diff(times[np.lexsort((times,) if series is None else (times, series))])
    if not len(steps := np.sort(steps[steps > 0])):
        return None
    stamps = distinct(times).astype("datetime64[us]")
    median, unit = int(steps[(len(steps) - 1) // 2]), int(np.gcd.reduce(steps))
    if (months := _months(stamps, median, is_even=unit == median)) is not None:
        return months

    def ticks(length: int) -> Ticks:
        return with_closed_slots(Ticks.every(length, _phase(stamps, length)), stamps)

    if (usual := usual_step(steps)) == unit:
        return ticks(unit)
    # Fixed times of day, such as 08:00, 12:30 and 17:00, or fixed days of the week.
    fixed = ticks(int(np.gcd(unit, DAY)))
    recurs = np.unique(microseconds(stamps) % DAY, return_counts=True)[1].min() > 1
    if recurs and fill(fixed, stamps) >= MOST:
        return fixed
    length = usual or _rounded(steps, median)
    errors = np.abs(steps / length - np.rint(steps / length).clip(1))
    if (errors <= JITTER).mean() >= MOST:
        return ticks(length)
    return ticks(unit) if unit % DAY == 0 or fill(fixed, stamps) > 1 - MOST else None


def even_calendar(stamps: Stamps) -> Calendar | None:
    """The calendar of these sorted stamps, if they leave none of its steps out."""
    calendar = find_calendar(stamps)
    return calendar if calendar and (np.diff(calendar.places(stamps)) == 1).all() else None


def period_calendar(text: str) -> Calendar:
    """The starts of the periods that `--resample` names. A plain week starts on Monday."""
    offset = parse_offset(text)
    if isinstance(offset, pd.offsets.Week):
        return Ticks.every(7 * offset.n * DAY, (offset.kwds.get("weekday", 6) + 5) % 7 * DAY)
    if isinstance(offset, pd.offsets.Day):
        return Ticks.every(offset.n * DAY, 4 * DAY * (offset.n % 7 == 0))
    if isinstance(offset, pd.offsets.Tick):
        return Ticks.every(offset.nanos // 1000)
    assert offset
    months = offset.n * {"M": 1, "Q": 3, "Y": 12}[offset.rule_code[0]]
    anchor = offset.kwds.get("startingMonth", offset.kwds.get("month", 1))
    first = (anchor - (offset.rule_code[1] == "S")) % months if "-" in offset.rule_code else 0
    return Months(f"{months}MS", first)


def period_starts(calendar: Calendar, stamps: Stamps) -> Stamps:
    """Of the periods that the stamps lie in, open or not."""
    calendar = replace(calendar, open=()) if isinstance(calendar, Ticks) else calendar
    places = calendar.places(stamps)
    return calendar.stamps(places - (calendar.stamps(places) > stamps))


def needs_the_wall(calendar: Calendar) -> bool:
    """Whether it goes by the local clock. A clock change moves no short step off its grid."""
    return not isinstance(calendar, Ticks) or bool(calendar.open) or calendar.length > HOUR


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, whose hashing is slower on millions of stamps."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])[: len(values)]]


def usual_step(steps: Integers) -> int | None:
    """The frequent step that most are multiples of."""
    lengths, counts = np.unique(steps, return_counts=True)
    for length in lengths[counts >= (1 - MOST) * len(steps)]:
        if counts[lengths % length == 0].sum() >= MOST * len(steps):
            return int(length)
    return None


def at_phase(calendar: Calendar, stamps: Stamps) -> Calendar:
    """The same steps, at the time of day or on the day of the month at which `stamps` have them."""
    if isinstance(calendar, Months):
        calendar = replace(calendar, phase=int(microseconds(stamps).max() % DAY))
        is_on_it = _share_on(calendar, stamps) == 1 or calendar.days[1:]
        return calendar if is_on_it else _best_days(distinct(stamps), calendar.months, 1)
    if calendar.open and calendar.length < DAY:
        return calendar
    return replace(calendar, phase=_phase(distinct(stamps), calendar.length))


def with_closed_slots(calendar: Ticks, stamps: Stamps) -> Ticks:
    """Without the times of day, the weekdays and the times of the week that never have a row."""
    per_day, rest = divmod(DAY, calendar.length)
    if rest or calendar.length < SECOND:
        return calendar
    taken = distinct(calendar.places(stamps))
    seen = np.bincount(taken % (7 * per_day), minlength=7 * per_day).reshape(7, per_day) > 0
    is_open, days = np.ones_like(seen), (taken[-1] - taken[0] + 1) / per_day
    for has_rows, chances, least in (
        (seen.any(axis=0, keepdims=True), int(days), 3),
        (seen.any(axis=1, keepdims=True), int(days / 7), 2),
        (seen, int(days / 7), 3),
    ):
        if chances >= least and not (fewer := is_open & has_rows).all():
            edges = np.flatnonzero(np.diff(fewer.ravel(), prepend=False, append=False)).tolist()
            candidate = replace(calendar, open=tuple(zip(edges[::2], edges[1::2], strict=True)))
            if has_rows.size * (1 - fill(candidate, stamps)) ** chances < LUCK:
                calendar, is_open = candidate, fewer
    return calendar


def fill(calendar: Calendar, stamps: Stamps) -> float:
    """The share of its steps that have a stamp."""
    taken = distinct(calendar.places(stamps))
    return len(taken) / (taken[-1] - taken[0] + 1)


def _phase(stamps: Stamps, length: int) -> int:
    """That of the newest stamps if they agree, and else the mean one."""
    phases = (times := microseconds(stamps)) % length
    newest = np.sort(phases[-NEWEST:])
    if (newest == (phase := newest[len(newest) // 2])).mean() <= 0.75:
        turn = np.angle(np.exp(2j * np.pi * phases / length).sum()) / (2 * np.pi)
        phase = round(20 * turn) * length // 20
        phase -= 0 if (times % DAY).any() else phase % DAY  # dates stay dates
    return int(phase % length)


def _rounded(steps: Integers, median: int) -> int:
    """With a logger's jitter, the roundest step that fits."""
    near = steps[np.abs(steps - median) <= median / 2]
    mean, slack = near.mean(), 0.005 * median + 2 * near.std() / len(near) ** 0.5
    units = UNITS.values() if (steps % DAY).any() else [DAY]  # dates stay dates
    rounded = [max(round(mean / size), 1) * size for size in units]
    return next((length for length in rounded if abs(length - mean) <= slack), rounded[-1])


def _months(stamps: Stamps, median: int, *, is_even: bool) -> Months | None:
    """Months differ in length, which tells them from four weeks, and half months from two."""
    months, per_month = round(median / MONTH), round(MONTH / median)
    if months and abs(median - months * MONTH) < 4 * DAY:
        calendar = _best_days(stamps, months, 1)
        is_fixed = calendar.weekmask == Months.weekmask and _share_on(calendar, stamps) == 1
        by_weeks = median % (7 * DAY) == 0 and not (np.diff(microseconds(stamps)) % median).any()
        is_monthly = (np.diff(calendar.places(stamps)) > 0).mean() >= MOST
        return calendar if is_fixed or (is_monthly and not is_even and not by_weeks) else None
    if is_even or not 2 <= per_month <= min(4, len(stamps) // 2):
        return None
    calendar = _best_days(stamps, 1, per_month)
    return calendar if _share_on(calendar, stamps) >= MOST else None


def _best_days(stamps: Stamps, months: int, count: int) -> Months:
    """The `count` days of the month, and the way round a weekend, that most stamps keep to."""
    index = pd.DatetimeIndex(stamps)
    first = pd.Series(stamps.astype("datetime64[M]").astype(np.int64) % months).mode()[0]
    plain = Months(f"{months}MS", int(first), phase=int(microseconds(stamps[-1:])[0] % DAY))
    choices = [(day,) for day in (1, *range(LAST, 1, -1))]
    if count > 1:
        as_written = pd.Series(index.day)
        spellings = (as_written.mask(index.is_month_end, LAST), as_written)
        choices = [tuple(sorted(days.value_counts().index[:count].tolist())) for days in spellings]
    # Either business days, or one weekday, as in the first Friday.
    weekdays = set(index.day_of_week)
    masks = ["1111100"] * (max(weekdays) < 5)
    masks += ["".join(str(int(day in weekdays)) for day in range(7))] * (len(weekdays) == 1)
    calendars = [replace(plain, days=days) for days in choices]
    calendars += [
        replace(calendar, weekmask=mask, roll=roll)
        for mask, calendar, roll in product(masks, calendars, ROLLS)
    ]
    return max(calendars, key=lambda calendar: _share_on(calendar, stamps))


def _share_on(calendar: Calendar, stamps: Stamps) -> float:
    """The share of the stamps that are on one of its days."""
    nearest = calendar.stamps(calendar.places(stamps))
    return float((nearest.astype("datetime64[D]") == stamps.astype("datetime64[D]")).mean())
