"""The role of each column."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from data_provider.calendars import DAY, Calendar, Integers


@dataclass(frozen=True)
class Schema:
    targets: tuple[str, ...]  # what is forecast
    past: tuple[str, ...] = ()  # inputs that end where the targets do
    known: tuple[str, ...] = ()  # inputs that are given for the horizon too
    static: tuple[str, ...] = ()  # one value for each series
    ids: tuple[str, ...] = ()  # they say which series a row belongs to
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # most frequent first
    holidays: str | None = None  # a country. The last known inputs then come from the dates.
    calendar: Calendar | None = None
    is_counted: bool = False  # whether the time is a plain count. Without either, it is the row.

    @property
    def channels(self) -> tuple[str, ...]:
        return self.past + self.targets

    @property
    def target_channels(self) -> slice:
        return slice(len(self.past), None)

    @property
    def has_clock(self) -> bool:
        """Whether a row's place in a cycle can be told."""
        return bool(self.calendar) or self.is_counted

    @property
    def given_known(self) -> tuple[str, ...]:
        """The known inputs that come from the user's files."""
        return self.known[: -holiday_inputs(self.calendar)] if self.holidays else self.known

    def levels(self, names: tuple[str, ...]) -> tuple[int, ...]:
        """The number of categories in each of these columns, or 0 for a column of numbers."""
        return tuple(len(self.categories.get(name, ())) for name in names)


def holiday_inputs(calendar: Calendar | None) -> int:
    return 2 if calendar and calendar.length > DAY else 1


def by_frequency(places: Integers, words: pd.Series) -> tuple[Integers, tuple[str, ...]]:
    """For the rows `words[places]`: the number of each one's category, and the categories."""
    codes, found = pd.factorize(words, sort=True)
    counts = np.bincount(codes[places], minlength=len(found))
    order = np.argsort(-counts, kind="stable")
    return np.argsort(order)[codes][places], tuple(found[order[: np.count_nonzero(counts)]])
