"""Numbers that stand for a missing value.

Only a number beyond all other values of its channel can be one. A logger's code is one if it lies
far from them, or is the only negative number, and it then holds for the whole file. A number that
could be real, such as a price of 999, is asked about.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.errors import listing
from data_provider.reader.file_format import NONE, Markers
from data_provider.reader.numbers import read_number
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import Channels

CODES = [-99.9, -999, -999.9, -9998, -9999, -9999.9, -9999.99, -99_999, -999_999, -9_999_999]
CODES += [-6999, -7777, -7999, -8888, -32_767, -32_768, 32_767, 65_535]
CODES += [-(2**31), 2**31 - 1, 2**32 - 1, 1e20, -1e20, 1e30, -1e30, -1e31, 9.96921e36, 9.97e36]
CODES += [3.4028235e38, -3.4028235e38, 3.40282e38, -3.40282e38, 3.4e38, -3.4e38]
NINES = [round(10**digits - 10**-places, 3) for digits in range(3, 10) for places in range(4)]
DOUBTFUL = (*NINES, *(-n for n in NINES), -99, -99.99, 99.9, 99.99, 7777, 8888)
HUGE = 1e30  # near the end of float32, where fill values lie
FAR = 3  # times the range of the other values
SHARED = 8  # channels that repeat one number as their only negative one make it a code
REPEATED = 3

Values = NDArray[np.float64]


class Suspect(NamedTuple):
    """A number that lies beyond all other values of a channel."""

    number: float
    channel: str
    times: int
    low: float  # of the others. NaN if there are none.
    high: float

    @property
    def stands_out(self) -> bool:
        """A channel of two values, such as 0 and 999, has no range to judge by."""
        if np.isnan(self.low):
            return self.number < 0
        margin = FAR * (self.high - self.low)
        is_near = self.low - margin <= self.number <= self.high + margin
        return margin > 0 and (self.number < 0 <= self.low or not is_near)


def declared_markers(words: Sequence[str] | None, trained: Markers | None) -> Markers:
    """`--na_values`. It adds to what was settled in training, unless it has the word none."""
    split = [word.strip() for text in words or () for word in re.split(r",(?=\s*[^\d\s])", text)]
    kept = trained if trained and NONE not in map(str.lower, split) else Markers()
    return replace(kept, declared=tuple(dict.fromkeys([*kept.declared, *split])))


def find_markers(
    sheet: Sheet, values: Values, channels: Channels, said: Markers, *, may_ask: bool, is_long: bool
) -> Markers:
    """The codes, and each channel's limits. `values` lacks the declared markers already."""
    if NONE in map(str.lower, said.declared):
        return said
    ends = (found := channels.ends(values)).copy()  # [2, C]
    numbers = [*KNOWN, *_spellings(DOUBTFUL)]
    # A file's own code is a round negative number, or a fill value.
    own = ends[((ends < 0) & (ends % 100 == 0)) | (np.abs(ends) >= HUGE)].tolist()
    suspects = list(_suspects(values, channels, ends, [*numbers, *own]))

    far = [suspect for suspect in suspects if suspect.stands_out]
    negative = Counter(
        suspect.number
        for suspect in far
        if suspect.number < 0 <= suspect.low and suspect.times >= REPEATED
    )
    proven = {suspect.number for suspect in far if suspect.number in KNOWN}
    proven |= {number for number, count in negative.items() if count >= SHARED}
    counts = pd.DataFrame(suspects, columns=Suspect._fields).groupby("number")["times"].sum()

    def is_doubtful(suspect: Suspect) -> bool:
        number, is_repeated = suspect.number, counts[suspect.number] >= REPEATED
        if number in KNOWN or abs(number) >= HUGE:
            return number < 0 or number >= HUGE or not np.isnan(suspect.low)
        if not suspect.high > suspect.low:
            return False
        if number in numbers:
            return suspect.stands_out or (number < 0 and is_repeated)
        return suspect.stands_out and is_repeated

    if may_ask and (doubts := [s for s in suspects if s.number not in proven and is_doubtful(s)]):
        raise sheet.refusal(_question(doubts, said.declared, proven))
    # Without any value to go by, only a negative code is missing.
    low, high = ends.reshape(2, -1, len(channels.measurements))
    by_column = np.array([np.fmin.reduce(low), np.fmax.reduce(high)])
    names = [*channels.measurements]
    if len(channels.ids):  # a series has its column's limits, unless it has a code to tell apart
        has_code = (
            np.isin(found, [*proven]).any(axis=0) if is_long else np.ones(len(low.flat), bool)
        )
        names += map(channels.name, np.flatnonzero(has_code).tolist())
        by_column = np.hstack([by_column, ends[:, has_code]])
    limits = np.where(np.isnan(by_column), np.array([[0], [np.inf]]), by_column).T.tolist()
    codes = tuple(dict.fromkeys([*KNOWN, *sorted(proven)]))
    return replace(said, codes=codes, limits=dict(zip(names, map(tuple, limits), strict=True)))


def remove_markers(values: Values, channels: Channels, markers: Markers) -> list[str]:
    """Write NaN over them, and give notes."""
    declared = [n for word in markers.declared for n in _number(word)]
    if declared:
        values[np.isin(values, _spellings(declared))] = np.nan
    if np.isinf(ends := channels.ends(values)).any():
        values[np.isinf(values)] = np.nan
    # A code is a large number, which rules out most values at a glance.
    least, width = min(map(abs, markers.codes), default=np.inf), values.shape[1]
    if not (np.abs(ends) >= least).any():
        return []
    rows, columns = np.nonzero(np.abs(values) >= least)
    is_code = np.isin(values[rows, columns], markers.codes)
    limits = {name.casefold(): pair for name, pair in markers.limits.items()} | {**markers.limits}
    places = defaultdict(list)
    for i in np.unique(channels.series[rows[is_code]] * width + columns[is_code]).tolist():
        names = (name := channels.name(i), channels.measurements[i % width])
        keys = (key for each in names for key in (each, each.casefold()) if key in limits)
        low, high = limits.get(next(keys, name), (-np.inf, np.inf))
        column = values[cells := channels.cells(i)]
        is_marker = np.isin(column, markers.codes) & ((column < low) | (column > high))
        for marker in np.unique(column[is_marker]):
            places[marker].append(name)
        values[cells] = np.where(is_marker, np.nan, column)
    return [
        f"{marker:.10g} was taken for a missing value in {listing(names, 5)} "
        "(--na_values none keeps it)"
        for marker, names in places.items()
    ]


def _suspects(
    values: Values, channels: Channels, ends: Values, numbers: Sequence[float]
) -> Iterator[Suspect]:
    """Also narrows `ends` to the other values."""
    for i in np.flatnonzero(np.isin(ends, numbers).any(axis=0)).tolist():
        column = values[channels.cells(i)]
        is_suspect = np.isin(column, numbers)
        others = np.append(column[~is_suspect], np.nan)
        low, high = float(np.fmin.reduce(others)), float(np.fmax.reduce(others))
        found = zip(
            *(a.tolist() for a in np.unique(column[is_suspect], return_counts=True)), strict=True
        )
        beyond = [Suspect(n, channels.name(i), count, low, high) for n, count in found]
        ends[:, i] = low, high
        yield from (suspect for suspect in beyond if not low <= suspect.number <= high)


def _question(doubts: list[Suspect], declared: Iterable[str], proven: Iterable[float]) -> str:
    first = doubts[0]
    others = "" if np.isnan(first.low) else f", beside values from {first.low:g} to {first.high:g}"
    numbers = [_word(suspect.number) for suspect in doubts]
    kept = (_word(number) for number in sorted(proven) if _word(number) not in numbers)
    missing, real = (" ".join(dict.fromkeys([*declared, *words])) for words in (numbers, kept))
    return (
        f"{first.channel!r} holds {numbers[0]} {first.times:,} time(s){others}. If that means a "
        f"missing value, add --na_values {missing}. If it is real, add "
        f"{f'--na_values {NONE} {real}'.strip()}."
    )


def _word(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _number(word: str) -> list[float]:
    return [n for mark in ".," if not np.isnan(n := read_number(word, mark))][:1]


def _spellings(numbers: Iterable[float]) -> list[float]:
    """And each as float32 holds it, unless that rounds it to a number of another kind, as 1e6."""
    with np.errstate(over="ignore"):
        pairs = [(float(number), float(np.float32(number))) for number in numbers]
    return [n for n, _ in pairs] + [n for _, n in pairs if n % 1 or abs(n) > 2**64]


KNOWN = _spellings(CODES)
