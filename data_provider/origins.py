"""The rows from which a part's forecasts start."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from data_provider.calendars import Integers
from data_provider.dataset import Dataset
from data_provider.splits import Part

# Windows that overlap say much the same, so a sample of a large panel's serves.
MOST_WINDOWS = {"train": 200_000, "val": 20_000, "test": 20_000}
MANY_WINDOWS = 24  # in a sample, before more of the series are taken


@dataclass(frozen=True)
class Origins:
    """Rows are counted within their series."""

    series: Integers  # [windows]
    rows: Integers  # [windows]: the first that is forecast
    since: Integers  # [S]: the first that is scored
    until: Integers  # [S]: the one after the last

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, data: Dataset, part: Part, L: int, H: int) -> Self:
        """On plain data, TSlib's whole windows. Otherwise they may reach over a part's ends."""
        place = ("train", "val", "test").index(part)
        since, until = np.vstack([0 * data.cutoffs[0], data.cutoffs])[place : place + 2]
        if part == "test" and data.test_windows:
            return cls.horizons(data, part, H, data.test_windows)
        if data.is_plain:
            return cls.between(since.clip(L), until - H + 1, since, until)
        if part == "test":
            end = np.maximum(until - H + 1, since + (until > since))
            return cls.between(since, end, since, until, MOST_WINDOWS[part])
        return cls.covering(data, since, until, L, H, MOST_WINDOWS[part])

    @classmethod
    def horizons(cls, data: Dataset, part: Part, H: int, most: int) -> Self:
        """A sample for a slow model: whole horizons, counted back from the end of a held-out part.

        They come window by window, and several series share each one, as they do in a forecast.
        """
        since, until = data.cutoffs[:2] if part == "val" else data.cutoffs[1:]
        for apart in (H, -(-H // 2), -(-H // 4)):  # they overlap where there are too few
            counts = np.where(until > since, (until - since - H).clip(0) // apart + 1, 0)
            if counts.sum() >= most:
                break
        order = data.panel.series.labels.argsort()
        usual = int(np.median(counts[counts > 0])) if counts.any() else 0
        windows = max(-(-most // max(int((counts > 0).sum()), 1)), min(most // 8, MANY_WINDOWS))
        back, series = np.nonzero(counts[order] > (steps := spread_out(usual, windows))[:, None])
        series = order[series]
        rows = np.maximum(until[series] - H - apart * steps[back], since[series])
        return cls(series, rows, since, until).with_targets(data, H).sample(most)

    def with_targets(self, data: Dataset, H: int) -> Self:
        """Those that have a value to be scored."""
        if not data.missing:
            return self
        so_far = np.append(0, data.panel.has_target().cumsum())
        offsets = data.panel.series.offsets[self.series]
        first = offsets + np.maximum(self.rows, self.since[self.series])
        end = offsets + np.minimum(self.rows + H, self.until[self.series])
        return self.some(so_far[end] > so_far[first])

    @classmethod
    def covering(
        cls, data: Dataset, since: Integers, until: Integers, L: int, H: int, most: int
    ) -> Self:
        """Every forecast of these rows, so that each step has as many, but for too short a past.

        The series come in the order of their ids, so that a fit does not depend on the file's.
        """
        first, end = np.maximum(since - H + 1, (until // 3).clip(1, L)), until * (until > since)
        order = data.panel.series.labels.argsort()
        found = cls.between(first[order], end[order], since, until, most)
        return replace(found, series=order[found.series])

    @classmethod
    def between(
        cls, first: Integers, end: Integers, since: Integers, until: Integers, most: int = 0
    ) -> Self:
        """Each series' rows from `first` to `end`, or `most` of them all."""
        ends = (counts := (end - first).clip(0)).cumsum()
        numbers = spread_out(ends[-1], most or ends[-1])
        series = np.searchsorted(ends, numbers, "right")
        return cls(series, numbers + (first + counts - ends)[series], since, until)

    def sample(self, most: int) -> Self:
        return self.some(spread_out(len(self), most))

    def some(self, chosen: NDArray[Any] | slice) -> Self:
        return replace(self, series=self.series[chosen], rows=self.rows[chosen])

    def slide(self, L: int, H: int) -> bool:
        """Whether these are one series' whole windows, row after row, up to the last scored."""
        if len(self.since) > 1 or not len(self) or not self.are_scored_whole(H):
            return False
        return bool(L <= self.rows[0] == self.until[0] - H + 1 - len(self))

    def are_scored_whole(self, H: int) -> bool:
        since, until = self.since[self.series], self.until[self.series]
        return bool(((since <= self.rows) & (self.rows + H <= until)).all())


def spread_out(count: int, most: int) -> Integers:
    """One number from each of `most` stretches, at a place that is out of step with any cycle."""
    if count <= most:
        return np.arange(count)
    steps = np.arange(most)
    return np.unique(((steps + steps * (5**0.5 - 1) / 2 % 1) * count / most).astype(np.int64))
