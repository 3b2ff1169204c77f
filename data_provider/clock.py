"""The time step of a series, and time counted in such steps.

A step is written as a unit of numpy's datetime64, such as `15m`, `1h`, `7D` or `1M`, or as `1B` for
business days.
"""

import numpy as np
from numpy.typing import NDArray

Stamps = NDArray[np.datetime64]
Integers = NDArray[np.int64]

SECOND = 10**6
DAY = 86_400 * SECOND
MONTH = round(30.44 * DAY)
UNITS = {"D": DAY, "h": 3_600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 1_000, "us": 1}
BUSINESS_DAY = "1B"
NEWEST = 24  # stamps, which a grid keeps in place if they agree, since a forecast goes on from them


def time_step(stamps: Stamps, expected: str | None = None) -> str | None:
    """The usual step between stamps. A few of them may fit several, and `expected` then decides."""
    steps = np.diff(_microseconds(stamps))
    if not len(steps := np.sort(steps[steps > 0])):
        return expected
    median = int(steps[(len(steps) - 1) // 2])
    months = round(median / MONTH)
    if months and abs(median - months * MONTH) < 4 * DAY:
        days = _day_of_month(stamps)  # months differ in length, which tells them from four weeks
        if (
            expected == f"{months}M"
            or (steps % median).any()
            or (days == days[0]).all()
            or _are_month_ends(stamps)
        ):
            return f"{months}M"
    usual = _usual(steps, median)
    if usual == DAY and np.is_busday(stamps.astype("datetime64[D]")).all():
        skips_weekends = (steps > 2.5 * DAY).sum() > 1
        return BUSINESS_DAY if skips_weekends or expected == BUSINESS_DAY else "1D"
    if expected and expected[-1] not in "BM" and abs(usual / _length(expected) - 1) < 0.02:
        return expected
    return next(f"{usual // size}{unit}" for unit, size in UNITS.items() if usual % size == 0)


def clock(stamps: Stamps, step: str) -> Integers:
    """Time steps from 1970-01-01 to each stamp. Unlike a row number, the count survives gaps."""
    if step.endswith("M"):
        return stamps.astype(f"datetime64[{step}]").astype(np.int64)
    if step == BUSINESS_DAY:
        return np.busday_count(np.datetime64("1970-01-01"), stamps.astype("datetime64[D]"))
    size = _length(step)
    # The margin keeps a stamp that is a moment early in its own step.
    return (_microseconds(stamps) + size // 20) // size


def nearest_steps(stamps: Stamps, step: str) -> tuple[Integers, np.datetime64]:
    """Each stamp's place on the grid that fits them best, from 0, and that grid's first stamp."""
    first, times = stamps.min(), _microseconds(stamps)
    if step == BUSINESS_DAY:
        return (days := clock(stamps, step)) - days.min(), first
    if step.endswith("M"):
        return np.rint((times - times.min()) / (MONTH * int(step[:-1]))).astype(np.int64), first
    size = _length(step)
    phases = times % size
    newest = np.sort(phases[np.argsort(times, kind="stable")[-NEWEST:]])
    if (newest == (phase := newest[len(newest) // 2])).mean() <= 0.75:
        turn = np.angle(np.exp(2j * np.pi * phases / size).sum()) / (2 * np.pi)
        phase = round(20 * turn) * size // 20
        phase -= 0 if (times % DAY).any() else phase % DAY  # dates stay dates
    places = (times - phase + size // 2) // size
    return places - places.min(), np.datetime64(int(phase + places.min() * size), "us")


def stamps_at(start: np.datetime64, step: str, steps: Integers, like: Stamps) -> Stamps:
    """The stamps `steps` after `start`. A month's is on the day on which those in `like` are."""
    if step[-1] not in "BM":
        return start + steps * np.timedelta64(_length(step), "us")
    day = start.astype("datetime64[D]")
    if step == BUSINESS_DAY:
        return np.busday_offset(day, steps) + (start - day)
    days, dates = _day_of_month(like), like.astype("datetime64[D]")
    on_weekdays = (days != days[0]).any() and np.is_busday(dates).all()
    is_late = bool(np.median(days) > 15)
    usual = days.min() if on_weekdays and not is_late else days.max()
    months = start.astype("datetime64[M]") + steps * int(step[:-1])
    ends = (months + 1).astype("datetime64[D]") - 1
    found = ends if _are_month_ends(like) else np.minimum(months + (usual - 1), ends)
    if on_weekdays and not _are_month_ends(like):
        found = np.busday_offset(found, 0, "backward" if is_late else "forward")
    return found + (start - day)


def steps_per_day(step: str | None) -> int:
    """How many steps make a day; 0 where that is not a whole number above one."""
    if step is None or step[-1] in "BM":
        return 0
    count, rest = divmod(DAY, _length(step))
    return count if count > 1 and not rest else 0


def calendar_cycles(step: str) -> list[int]:
    """A day and a week, where they are whole numbers of steps, and a year to the nearest step."""
    if step.endswith("M"):
        return [round(12 / int(step[:-1]))]
    if step == BUSINESS_DAY:
        return [5, 261]
    size = _length(step)
    whole = [days * DAY // size for days in (1, 7) if not days * DAY % size]
    return [*whole, round(365.25 * DAY / size)]


def count_irregular(stamps: Stamps) -> int:
    step = time_step(stamps)
    return 0 if step is None else int((np.diff(clock(stamps, step)) != 1).sum())


def _usual(steps: Integers, median: int) -> int:
    """The step that nearly all are multiples of. With a logger's jitter, the roundest that fits."""
    lengths, counts = np.unique(steps, return_counts=True)
    for length in lengths[counts >= len(steps) / 10]:
        if counts[lengths % length == 0].sum() >= 0.9 * len(steps):
            return int(length)
    near = steps[np.abs(steps - median) <= median / 2]
    mean, slack = near.mean(), 0.005 * median + 2 * near.std() / len(near) ** 0.5
    units = UNITS.values() if (lengths % DAY).any() else [DAY]  # dates stay dates
    rounded = [max(round(mean / size), 1) * size for size in units]
    return next((length for length in rounded if abs(length - mean) <= slack), rounded[-1])


def _day_of_month(stamps: Stamps) -> NDArray[np.timedelta64]:
    return stamps.astype("datetime64[D]") - stamps.astype("datetime64[M]") + 1


def _are_month_ends(stamps: Stamps) -> bool:
    return bool((_day_of_month(stamps + np.timedelta64(1, "D")) == 1).all())


def _microseconds(stamps: Stamps) -> Integers:
    return stamps.astype("datetime64[us]").astype(np.int64)


def _length(step: str) -> int:
    unit = step.lstrip("0123456789")
    return int(step.removesuffix(unit)) * UNITS[unit]
