"""Numbers that stand for a missing value: declared ones, and those that cannot be anything else."""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from data_provider.errors import listing
from data_provider.reader.numbers import read_number
from data_provider.reader.reading import NONE, Reading, Sheet, is_none

MAX_VALUE = 1e30  # larger ones are fill values, and near the end of float32
NINES = [round(10**digits - 10**-places, 3) for digits in range(3, 10) for places in range(4)]
USUAL = [*NINES, *(-n for n in NINES), -99, -99.9, -99.99, -6999, -7777, -7999, -8888, 1e20, -1e20]
USUAL += [7777, 8888, -9998, -32768, -32767, 32767, 65535, -(2**31), 2**31 - 1, 2**32 - 1]
STRAY = 0.002  # the share of other values that may be as wild as a marker
FAR = 5  # times the range of a column's other values
LEAST_REPEATS, LEAST_DISTINCT = 3, 20

Column = NDArray[np.float64]


def declared(sheet: Sheet, reading: Reading) -> list[str]:
    """The words of `--na_values`, now and for the earlier file."""
    given = list(reading.na_values or ())
    given = given if is_none(given) else [*reading.earlier.get("na_values", ()), *given]
    words = [word.strip() for text in given for word in re.split(r",(?=\s*[^\d\s])", text)]
    sheet.settled["na_values"] = list(dict.fromkeys(words))
    return sheet.settled["na_values"]


def remove_declared(values: Column, names: list[str], sheet: Sheet) -> None:
    """Write NaN over them, and over what is too large to be a measurement."""
    words, columns = sheet.settled["na_values"], dict(zip(names, values.T, strict=True))
    numbers = [next((n for m in ".," if not np.isnan(n := read_number(w, m))), None) for w in words]
    if markers := [number for number in numbers if number is not None]:
        for column in columns.values():
            column[_is_among(column, markers)] = np.nan
    huge = [name for name, c in columns.items() if np.abs(_ends(c)).max() >= MAX_VALUE]
    for name in huge:
        columns[name][np.abs(columns[name]) >= MAX_VALUE] = np.nan
    if huge:
        sheet.notes.append(
            f"values of {MAX_VALUE:g} or more were taken as missing in {listing(huge)}"
        )


def remove_obvious(values: Column, names: list[str], sheet: Sheet, reading: Reading) -> None:
    if NONE in map(str.lower, sheet.settled["na_values"]):
        return
    columns, earlier = dict(zip(names, values.T, strict=True)), reading.earlier.get("markers", {})
    found = _find(columns, list({marker for each in earlier.values() for marker in each}))
    for name, known in earlier.items():
        found[name] = sorted({*found.get(name, ()), *known})
    sheet.settled["markers"] = found
    _remove(columns, found, sheet)


def could_be_markers(values: Column) -> NDArray[np.bool_]:
    return _is_among(values, USUAL) | ((values < 0) & (values % 100 == 0))


def marker_note(marker: float, names: list[str]) -> str:
    where = listing(names, 5)
    return f"{marker:.10g} was taken for a missing value in {where} (--na_values none keeps it)"


def _ends(column: Column) -> tuple[float, float]:
    return np.fmin.reduce(column), np.fmax.reduce(column)


def _find(columns: dict[str, Column], earlier: list[float]) -> dict[str, list[float]]:
    """By column, the usual markers and the file's own that lie far outside all other values."""
    ends = np.array([_ends(column) for column in columns.values()])  # [C, 2]
    is_round = could_be_markers(ends[:, 0]) & (ends[:, 0] < 0)
    own = [
        low
        for column, low, could_be in zip(columns.values(), ends[:, 0], is_round, strict=True)
        if could_be and _is_repeated_outlier(column, low)
    ]
    suspects, found = [*USUAL, *earlier, *own], {}
    for (name, column), at_end in zip(columns.items(), _is_among(ends, suspects), strict=True):
        if at_end.any():
            is_suspect = _is_among(column, suspects)
            # With no other value, only a negative number is suspect: 999 may be a constant.
            others = column[~is_suspect & ~np.isnan(column)]
            low, high = np.quantile(others, (STRAY, 1 - STRAY)) if len(others) else (0, np.inf)
            present, counts = np.unique(column[is_suspect], return_counts=True)
            is_far = np.where(present < 0, low > present / 2, high < present / 2)
            is_far |= (present <= -999) & (present < low) & (counts >= LEAST_REPEATS)
            if far := present[is_far].tolist():
                found[name] = far
    return found


def _is_repeated_outlier(column: Column, lowest: float) -> bool:
    others = np.unique(column[column > lowest])
    is_usual = (column == lowest).sum() >= LEAST_REPEATS and len(others) >= LEAST_DISTINCT
    return bool(is_usual and others[0] - lowest > FAR * (others[-1] - others[0]))


def _remove(columns: dict[str, Column], found: dict[str, list[float]], sheet: Sheet) -> None:
    places = defaultdict(list)
    for name in filter(found.__contains__, columns):
        for marker in found[name]:
            if (is_marker := _is_among(columns[name], [marker])).any():
                columns[name][is_marker] = np.nan
                places[marker].append(name)
    sheet.notes += [marker_note(marker, names) for marker, names in places.items()]


def _is_among(values: Column, markers: list[float]) -> NDArray[np.bool_]:
    """A fraction is compared at single precision, in which a file may have stored it."""
    fractions = [float(np.float32(marker)) for marker in markers if marker % 1]
    return np.isin(values, [*markers, *fractions])
