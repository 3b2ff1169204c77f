"""The times at which a series has rows.

A calendar numbers those times from 1970 on, so that the next row always has the next number.
`places` gives the number of the time nearest to each stamp, and `stamps` is its inverse.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Stamps = NDArray[np.datetime64]
Integers = NDArray[np.int64]

SECOND = 10**6  # lengths of time are in microseconds
HOUR, DAY = 3_600 * SECOND, 86_400 * SECOND
MONTH = round(30.44 * DAY)  # on average
UNITS = {"D": DAY, "h": HOUR, "min": 60 * SECOND, "s": SECOND, "ms": 1_000, "us": 1}
WEEKDAYS = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")  # from 1970-01-01
BUSINESS_DAYS = ((0, 2), (4, 7))
LAST = 31  # as a day of the month


@dataclass(frozen=True)
class Ticks:
    """Even steps, of which some may be closed in every week, as nights and Sundays are."""

    step: str  # a pandas offset, such as 15min or 7D
    phase: int = 0  # from a whole number of steps to a stamp
    open: tuple[tuple[int, int], ...] = ()  # ranges of the week's steps; none if all are open

    @classmethod
    def every(cls, length: int, phase: int = 0) -> "Ticks":
        unit = next(unit for unit, size in UNITS.items() if length % size == 0)
        return cls(f"{length // UNITS[unit]}{unit}", phase)

    @cached_property
    def length(self) -> int:
        return pd.Timedelta(self.step) // pd.Timedelta(microseconds=1)

    @cached_property
    def _slots(self) -> Integers:
        return np.concatenate([np.arange(*span) for span in self.open])

    def places(self, stamps: Stamps) -> Integers:
        """A stamp in a closed step gets the next open one's."""
        ticks = (microseconds(stamps) - self.phase + self.length // 2) // self.length
        if not self.open:
            return ticks
        weeks, slots = np.divmod(ticks, 7 * DAY // self.length)
        return weeks * len(self._slots) + np.searchsorted(self._slots, slots)

    def stamps(self, places: Integers) -> Stamps:
        if self.open:
            weeks, slots = np.divmod(places, len(self._slots))
            places = weeks * (7 * DAY // self.length) + self._slots[slots]
        return (places * self.length + self.phase).astype("datetime64[us]")

    def is_closed(self, stamps: Stamps) -> NDArray[np.bool_]:
        if not self.open:
            return np.zeros(len(stamps), dtype=bool)
        waits = microseconds(self.stamps(self.places(stamps))) - microseconds(stamps)
        return waits > self.length // 2

    def clock(self, stamps: Stamps) -> Integers:
        """As `places`, but the same at any phase. The margin is for a stamp that comes early."""
        if self.open and self.length < DAY:
            return self.places(stamps)
        if self.open:
            return Ticks(self.step, 0, self.open).places(stamps.astype("datetime64[D]"))
        return (microseconds(stamps) + self.length // 20) // self.length

    def per_day(self) -> int:
        """How many steps make a day; 0 where that is not the same whole number above one."""
        count, rest = divmod(DAY, self.length)
        if self.open:
            counts = set(np.bincount(self._slots // count).tolist()) - {0}
            count, rest = max(counts), len(counts) - 1
        return count if count > 1 and not rest else 0

    def per_week(self) -> int:
        count, rest = divmod(7 * DAY, self.length)
        return len(self._slots) if self.open else 0 if rest else count

    def cycles(self) -> list[int]:
        """A day and a week, where they are whole numbers of steps, and a year to a step."""
        year = (self.per_week() or 7 * DAY / self.length) * 365.25 / 7
        return [*filter(None, [self.per_day(), self.per_week()]), round(year)]

    def time_step(self) -> str:
        """As results and exported models name it."""
        is_business = (self.step, self.open) == ("1D", BUSINESS_DAYS)
        return "1B" if is_business else self.step.replace("min", "m")

    def __str__(self) -> str:
        if not self.open:
            return self.step
        days, steps = np.divmod(self._slots, DAY // self.length)
        names = " ".join(WEEKDAYS[day] for day in (4, 5, 6, 0, 1, 2, 3) if day in days)
        first, last = (
            pd.Timestamp(int(step) * self.length + self.phase, unit="us").strftime("%H:%M")
            for step in (steps.min(), steps.max())
        )
        hours = f", {first} to {last}" * (self.length < DAY)
        return f"{self.step} ({'daily' if len(set(days)) == 7 else names}{hours})"


@dataclass(frozen=True)
class Months:
    """Certain days of every month, quarter or year. They may give way to a weekend."""

    step: str  # a pandas offset, such as 1MS or 12MS
    first: int = 0  # of the months that have rows, from January 1970
    days: tuple[int, ...] = (1,)  # a month that lacks one takes its last
    roll: Literal["forward", "backward"] = "forward"  # to a day in `weekmask`
    weekmask: str = "1111111"  # from Monday
    phase: int = 0  # the time of day

    @property
    def months(self) -> int:
        return pd.tseries.frequencies.to_offset(self.step).n

    @property
    def length(self) -> int:
        return MONTH * self.months // len(self.days)

    def places(self, stamps: Stamps) -> Integers:
        ends = np.array([stamps.min(), stamps.max()]).astype("datetime64[M]").astype(np.int64)
        near = np.arange(*(ends // self.months + [-2, 3]) * len(self.days))
        times = microseconds(self.stamps(near))
        return near[np.searchsorted((times[:-1] + times[1:]) // 2, microseconds(stamps))]

    def stamps(self, places: Integers) -> Stamps:
        periods, slots = np.divmod(places, len(self.days))
        months = (periods * self.months + self.first).astype("datetime64[M]")
        ends = (months + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
        days = np.minimum(months + (np.array(self.days)[slots] - 1).astype("timedelta64[D]"), ends)
        days = np.busday_offset(days, 0, self.roll, self.weekmask)
        return days + np.timedelta64(self.phase, "us")

    def is_closed(self, stamps: Stamps) -> NDArray[np.bool_]:
        return np.zeros(len(stamps), dtype=bool)

    def clock(self, stamps: Stamps) -> Integers:
        """As `places`, but the same on any day of the month."""
        if self.days[1:]:
            return self.places(stamps)
        return stamps.astype("datetime64[M]").astype(np.int64) // self.months

    def per_day(self) -> int:
        return 0

    def cycles(self) -> list[int]:
        """A month, if it has several steps, and a year."""
        return [len(self.days)] * bool(self.days[1:]) + [round(12 * len(self.days) / self.months)]

    def time_step(self) -> str:
        return f"{self.months}M" + f"/{len(self.days)}" * bool(self.days[1:])

    def __str__(self) -> str:
        days = ", ".join("last" if day == LAST else str(day) for day in self.days)
        return f"{self.months}M" + f" (days {days})" * bool(self.days[1:])


Calendar = Ticks | Months


def stored_calendar(fields: Mapping[str, Any] | None) -> Calendar | None:
    """From `dataclasses.asdict` of one."""
    if fields is None:
        return None
    return Months(**fields) if "days" in fields else Ticks(**fields)


def microseconds(stamps: Stamps) -> Integers:
    return stamps.astype("datetime64[us]").astype(np.int64)
