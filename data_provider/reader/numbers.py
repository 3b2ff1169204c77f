"""Columns of cells as numbers, with NaN where a value is missing."""

import itertools
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.errors import InputError, listing
from data_provider.reader.reading import Reading, Sheet

MISSING = {"", "-", "--", "---", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null"}
MISSING |= {"none", "<na>", "#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "\\n"}
MISSING |= {"inf", "-inf", "+inf", "infinity", "-infinity"}
SWITCHES = {"true": "1", "false": "0"}
SIGNS = str.maketrans("\N{MINUS SIGN}", "-", "%$€£")
GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
OTHER = {".": ",", ",": "."}
NUMBER = {  # by decimal mark. The other mark may stand between thousands.
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other}{GROUPING}]\d{{3}})+)"
        rf"([{mark}]\d*)?(e[-+]?\d+)?",
        re.I | re.ASCII,
    )
    for mark, other in OTHER.items()
}
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
SAMPLED_COLUMNS = 100
NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as accountants write it
WAY_OUT = "Name the decimal mark with --decimal . or --decimal ,"


def decimal_mark(rows: Sequence[Sequence[str]]) -> str | None:
    """The mark that most of these cells need. 1,234 and 1.234 can be read with either."""
    cells = {cell for row in rows for cell in row[:SAMPLED_COLUMNS] if "," in cell or "." in cell}
    points, commas = (sum(map(bool, map(NUMBER[mark].fullmatch, cells))) for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def may_have_thousands(rows: Sequence[Sequence[str]], file: str) -> bool:
    """Whether a cell is like 1.234. In a column that has 987 too, that is refused."""
    found = False
    for column in itertools.islice(itertools.zip_longest(*rows, fillvalue=""), SAMPLED_COLUMNS):
        large = next(filter(THOUSANDS.fullmatch, column), None)
        if large and any(re.fullmatch(r"[1-9]\d\d", cell) for cell in column):
            raise InputError(f"{file}: {large} may be a fraction or in the thousands. {WAY_OUT}")
        found |= bool(large)
    return found


def convert_text(sheet: Sheet, reading: Reading, markers: Collection[str]) -> None:
    """Make numbers of the sheet's text, or drop its column. Cells in `markers` are missing."""
    frame, words = sheet.frame, MISSING | {marker.lower() for marker in markers}
    left_out = []
    for name, kind in frame.dtypes.items():
        if kind.kind not in "biuf":
            numbers = _numbers(frame[name], sheet, reading, words)
            if numbers is None:
                left_out.append(str(name))
            else:
                frame[name] = numbers
    if left_out:
        sheet.notes.append(f"left out, as text: {listing(left_out)}")
        sheet.frame = frame.drop(columns=left_out)


def read_number(text: str, mark: str) -> float:
    """NaN for text that is no number with this decimal mark."""
    if not NUMBER[mark].fullmatch(text):
        return np.nan
    return float(re.sub(f"[{OTHER[mark]}{GROUPING}]", "", text).replace(mark, "."))


def _numbers(
    column: pd.Series, sheet: Sheet, reading: Reading, missing: Collection[str]
) -> NDArray[np.float64] | None:
    """None for a column that holds more text than numbers."""
    codes, cells = pd.factorize(column)  # each distinct cell is read once
    name, counts = str(column.name), np.bincount(codes[codes >= 0], minlength=len(cells))
    read = np.array([_read(cell, missing) for cell in cells.tolist()]).reshape(-1, 3)
    is_filled, by_mark = read[:, 0] > 0, {".": read[:, 1], ",": read[:, 2]}
    is_number = ~np.isnan(read[:, 1:]).all(axis=1)

    def refusal(bad: NDArray[np.bool_], problem: str) -> InputError:
        where = pd.Series(np.append(bad, False)[codes], column.index)
        cell = str(column[where].iloc[0]).strip()[:40]
        return sheet.refusal(f"column {name!r} holds {cell!r}{problem.format(cell=cell)}", where)

    if (is_word := is_filled & ~is_number).any():
        if counts[is_word].sum() > counts[is_number].sum() and not reading.asks_for(name):
            return None
        raise refusal(
            is_word,
            f", where a number is needed ({counts[is_word].sum():,} such cell(s)). If that means "
            "a missing value, add --na_values {cell!r}. --columns can leave the column out.",
        )
    fitting = [mark for mark, values in by_mark.items() if not np.isnan(values[is_number]).any()]
    known = reading.decimal or sheet.decimal or reading.earlier.get("decimal")
    if not fitting:
        raise refusal(
            is_number & np.isnan(by_mark[known or "."]),
            ", but other numbers have another decimal mark. Write them all with the same.",
        )
    if len(fitting) > 1 and not known:  # a point is a decimal mark unless something says otherwise
        unclear = is_number & np.array(["," in str(cell) for cell in cells], dtype=bool)
        if unclear.any():
            raise refusal(unclear, f", which may be a fraction or in the thousands. {WAY_OUT}")
    mark = known if known in fitting else fitting[0]
    if any(OTHER[mark] in cell for cell in cells[is_number] if isinstance(cell, str)):
        sheet.settled["decimal"] = mark  # only a file with thousands says how to read a later 1,234
    return np.append(by_mark[mark], np.nan)[codes]


def _read(cell: object, missing: Collection[str]) -> tuple[bool, float, float]:
    """Whether a cell has a value, and its number with a decimal point and with a decimal comma."""
    if isinstance(cell, float):
        return True, cell, cell
    if (text := str(cell).strip().lower()) in missing:
        return False, np.nan, np.nan
    text = SWITCHES.get(text, text).translate(SIGNS).strip()
    if negative := NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    return True, read_number(text, "."), read_number(text, ",")
