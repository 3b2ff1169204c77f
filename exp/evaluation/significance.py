"""A 95% interval for the difference between two models' errors. docs/compare.md has the method."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mark = Literal["", "winner", "tie"]

LEVEL = 0.95
HORIZONS_PER_BLOCK = 4  # at one, the overlap between blocks would hide a third of the variance
MOST_BLOCKS = 10  # errors stay high or low for weeks, however short the horizon


class Interval(NamedTuple):
    low: float
    high: float


class Score(NamedTuple):
    mean: float
    std: float | None  # over seeds, where there are several
    behind: float | None = None  # the best row's mean
    interval: Interval | None = None  # of `behind`
    mark: Mark = ""

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)


class Variance(NamedTuple):
    value: float
    freedom: float  # the degrees of freedom that it was estimated with


def against_the_best(
    scores: Mapping[str, Score], errors: Mapping[str, Array], horizon: int
) -> dict[str, Score]:
    """With how far each is behind, and its mark. `errors` are each `[seeds, windows]`."""
    best, marked = min(scores, key=lambda label: scores[label].mean), dict(scores)
    for label in scores.keys() - {best}:
        interval = difference(errors[label], errors[best], horizon)
        mark: Mark = "" if interval and interval.low > 0 else "tie"
        marked[label] = Score(
            *scores[label][:2], scores[label].mean - scores[best].mean, interval, mark
        )
    if len(scores) > 1:
        is_tied = any(score.mark for score in marked.values())
        marked[best] = scores[best]._replace(mark="tie" if is_tied else "winner")
    return marked


def difference(first: Array, second: Array, horizon: int) -> Interval | None:
    """For the mean of `first - second`, each of errors `[seeds, windows]`.

    `horizon` is 0 for windows that share no row. None where the windows do not span two horizons,
    since nothing then tells their spread.
    """
    from scipy.special import stdtrit

    by_window = first.mean(0) - second.mean(0)
    if len(by_window) < 2 * max(horizon, 1):
        return None
    parts = [
        _over_time(by_window, horizon),
        *(_over_seeds(e) for e in (first, second) if len(e) > 1),
    ]
    mean, total = float(by_window.mean()), sum(part.value for part in parts)
    if not total:
        return Interval(mean, mean)
    freedom = 1 / sum((part.value / total) ** 2 / part.freedom for part in parts)  # Satterthwaite
    margin = float(stdtrit(freedom, (1 + LEVEL) / 2)) * math.sqrt(total)
    return Interval(mean - margin, mean + margin)


def _over_time(series: Array, horizon: int) -> Variance:
    """Of the series' mean, from the means of its overlapping blocks: a Bartlett HAC estimate."""
    n = len(series)
    block = min(max(HORIZONS_PER_BLOCK * horizon, n // MOST_BLOCKS, 1), n // 2)
    running = np.concatenate([[0], (series - series.mean()).cumsum()])
    block_means = (running[block:] - running[:-block]) / block
    freedom = min(1.5 * (n / block - 1), n - 1)
    return Variance(float(np.mean(block_means**2)) * block / (n - block), freedom)


def _over_seeds(errors: Array) -> Variance:
    return Variance(float(errors.mean(1).var(ddof=1)) / len(errors), len(errors) - 1)
