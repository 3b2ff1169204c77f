"""The time step of a series, and time counted in such steps."""

import numpy as np
from numpy.typing import NDArray

Stamps = NDArray[np.datetime64]

SECOND = 10**6
DAY = 86_400 * SECOND
UNITS = {"D": DAY, "h": 3_600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 1_000, "us": 1}


def time_step(stamps: Stamps) -> str | None:
    """The usual step between stamps, as a unit of numpy's datetime64: `15m`, `1h`, `7D`, `1M`."""
    steps = np.diff(_microseconds(stamps))
    if not len(steps := np.sort(steps[steps > 0])):
        return None
    usual = int(steps[(len(steps) - 1) // 2])
    months = round(usual / DAY / 30.44)
    if months and 28 * months <= usual / DAY <= 31 * months and (steps % usual).any():
        return f"{months}M"  # months differ in length, which tells them from four weeks
    if usual > 10 * SECOND:  # a logger's jitter is no part of the step
        usual = round(usual / SECOND) * SECOND
    return next(f"{usual // size}{unit}" for unit, size in UNITS.items() if usual % size == 0)


def clock(stamps: Stamps, step: str) -> NDArray[np.int64]:
    """Time steps from 1970-01-01 to each stamp. Unlike a row number, the count survives gaps."""
    if step.endswith("M"):
        return stamps.astype(f"datetime64[{step}]").astype(np.int64)
    size = _length(step)
    # The margin keeps a stamp that is a moment early in its own step.
    return (_microseconds(stamps) + size // 20) // size


def steps_per_day(step: str | None) -> int:
    """How many steps make a day; 0 where that is not a whole number above one."""
    if step is None or step.endswith("M"):
        return 0
    count, rest = divmod(DAY, _length(step))
    return count if count > 1 and not rest else 0


def calendar_cycles(step: str) -> list[int]:
    """A day and a week, where they are whole numbers of steps, and a year to the nearest step."""
    if step.endswith("M"):
        return [round(12 / int(step[:-1]))]
    size = _length(step)
    whole = [days * DAY // size for days in (1, 7) if not days * DAY % size]
    return [*whole, round(365.25 * DAY / size)]


def count_irregular(stamps: Stamps) -> int:
    step = time_step(stamps)
    return 0 if step is None else int((np.diff(clock(stamps, step)) != 1).sum())


def _microseconds(stamps: Stamps) -> NDArray[np.int64]:
    return stamps.astype("datetime64[us]").astype(np.int64)


def _length(step: str) -> int:
    unit = step.lstrip("0123456789")
    return int(step.removesuffix(unit)) * UNITS[unit]
