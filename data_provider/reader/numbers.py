"""Columns of cells as numbers, with NaN where a value is missing."""

import itertools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Integers
from data_provider.errors import InputError, listing
from data_provider.reader.file_format import Columns
from data_provider.reader.sheet import Sheet, as_words, once
from data_provider.schema import by_frequency

MISSING = {"", "-", "--", "---", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null"}
MISSING |= {"none", "<na>", "#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "\\n"}
MISSING |= {"inf", "-inf", "+inf", "infinity", "-infinity", "n/e", "..", "...", ":"}
MISSING |= {"*" * count for count in range(1, 10)}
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
FIRST_COLUMNS = 100
FEW_CODES = 30
NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as accountants write it
BELOW = re.compile(r"< *([\d.,].*)")  # a limit of detection
WAY_OUT = "Name the decimal mark with --decimal . or --decimal ,"


def decimal_mark(rows: Sequence[Sequence[str]]) -> str | None:
    """The mark that most of these cells need. 1,234 and 1.234 can be read with either."""
    cells = {cell for row in rows for cell in row[:FIRST_COLUMNS] if "," in cell or "." in cell}
    points, commas = (sum(map(bool, map(NUMBER[mark].fullmatch, cells))) for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def may_have_thousands(rows: Sequence[Sequence[str]], file: str) -> bool:
    """Whether a cell is like 1.234. In a column that has 987 too, that is refused."""
    found = False
    for column in itertools.islice(itertools.zip_longest(*rows, fillvalue=""), FIRST_COLUMNS):
        large = next(filter(THOUSANDS.fullmatch, column), None)
        if large and any(re.fullmatch(r"[1-9]\d\d", cell) for cell in column):
            raise InputError(f"{file}: {large} may be a fraction or in the thousands. {WAY_OUT}")
        found |= bool(large)
    return found


def read_number(text: str, mark: str) -> float:
    """NaN for text that is no number with this decimal mark."""
    if not NUMBER[mark].fullmatch(text):
        return np.nan
    return float(re.sub(f"[{OTHER[mark]}{GROUPING}]", "", text).replace(mark, "."))


def is_text(sheet: Sheet, name: str, missing: tuple[str, ...]) -> bool:
    """Words have to outnumber the numbers, in cells and in kinds. ERR in most cells does not."""
    if (kind := sheet.frame[name].dtype.kind) in "biufM":
        return kind == "M"
    cells = _cells(sheet, name, missing)
    words, numbers = cells.counts[cells.is_word], cells.counts[cells.is_number]
    return words.sum() > numbers.sum() and len(words) >= len(numbers)


def is_category(sheet: Sheet, name: str, missing: tuple[str, ...]) -> bool:
    """Text; or a word among a few numbers, as in 0, a and b; or what a frame declares to be one."""
    if sheet.frame[name].dtype.kind in "biuf":
        return name in sheet.categorical
    cells = _cells(sheet, name, missing)
    has_codes = cells.is_word.any() and cells.is_number.sum() <= FEW_CODES
    return bool(has_codes or name in sheet.categorical or is_text(sheet, name, missing))


def find_mark(sheet: Sheet, name: str, missing: tuple[str, ...], known: str | None) -> str:
    """The decimal mark of a column of text. `known` is the rest of the file's."""
    cells = _cells(sheet, name, missing)

    def refusal(bad: NDArray[np.bool_], problem: str) -> InputError:
        where = pd.Series(np.append(bad, False)[cells.codes], sheet.frame.index)
        cell = str(sheet.frame[name][where].iloc[0]).strip()[:40]
        return sheet.refusal(f"column {name!r} holds {cell!r}{problem.format(cell=cell)}", where)

    if cells.is_word.any():
        raise refusal(
            cells.is_word,
            f", where a number is needed ({cells.counts[cells.is_word].sum():,} such cell(s)). If "
            "that means a missing value, add --na_values {cell!r}. If it stands for a number, "
            "write that in its place. --columns can leave the column out.",
        )
    fitting = [m for m, read in cells.by_mark.items() if not np.isnan(read[cells.is_number]).any()]
    if not fitting:
        raise refusal(
            cells.is_number & np.isnan(cells.by_mark[known or "."]),
            ", but other numbers have another decimal mark. Write them all with the same.",
        )
    # A point is a decimal mark unless something says otherwise.
    if fitting[1:] and not known and (unclear := cells.is_number & cells.having(",")).any():
        raise refusal(unclear, f", which may be a fraction or in the thousands. {WAY_OUT}")
    return known if known and known in fitting else fitting[0]


def has_thousands(sheet: Sheet, name: str, missing: tuple[str, ...], mark: str) -> bool:
    cells = _cells(sheet, name, missing)
    return bool((cells.is_number & cells.having(OTHER[mark])).any())


def read_numbers(
    sheet: Sheet, columns: Columns, missing: tuple[str, ...]
) -> tuple[NDArray[np.float64], list[str]]:
    """`[rows, measurements]`, and notes. Cells among `missing` are NaN. A word is its number."""
    frame, censored = sheet.frame[list(columns.measurements)].copy(deep=False), []
    for name, mark in columns.marks.items():
        cells = _cells(sheet, name, missing)
        frame[name] = np.append(cells.by_mark[mark], np.nan)[cells.codes]
        censored += [name] * bool((cells.is_number & cells.having("<")).any())
    for name in columns.words:
        frame[name] = read_words(sheet, name)[0]
    note = f"a value below a limit, such as <1, was read as half that limit in {listing(censored)}"
    return frame.to_numpy(np.float64, copy=True, na_value=np.nan), [note] * bool(censored)


@once
def read_words(sheet: Sheet, name: str) -> tuple[Integers, tuple[str, ...]]:
    """A column of text as categories."""
    codes, cells = pd.factorize(sheet.as_written(name), use_na_sentinel=False)
    return by_frequency(codes, as_words(pd.Series(cells)))


class Cells(NamedTuple):
    """A column's distinct cells."""

    codes: NDArray[np.intp]  # [rows]: which one each row has; -1 for none
    texts: list[object]
    counts: NDArray[np.intp]
    by_mark: dict[str, NDArray[np.float64]]
    is_number: NDArray[np.bool_]
    is_word: NDArray[np.bool_]

    def having(self, sign: str) -> NDArray[np.bool_]:
        return np.array([isinstance(text, str) and sign in text for text in self.texts], bool)


@once
def _cells(sheet: Sheet, name: str, missing: tuple[str, ...]) -> Cells:
    codes, distinct = pd.factorize(sheet.frame[name])
    texts, words = distinct.tolist(), MISSING | {word.lower() for word in missing}
    read = np.array([_read(cell, words) for cell in texts]).reshape(-1, 3)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    is_number, by_mark = ~np.isnan(read[:, 1:]).all(axis=1), {".": read[:, 1], ",": read[:, 2]}
    return Cells(codes, texts, counts, by_mark, is_number, (read[:, 0] > 0) & ~is_number)


def _read(cell: object, missing: Collection[str]) -> tuple[bool, float, float]:
    """Whether a cell has a value, and its number with a decimal point and with a decimal comma."""
    if isinstance(cell, float):
        return True, cell, cell
    if (text := str(cell).strip().lower()) in missing:
        return False, np.nan, np.nan
    text, share = SWITCHES.get(text, text).translate(SIGNS).strip(), 1.0
    if below := BELOW.fullmatch(text):
        text, share = below[1], 0.5
    elif negative := NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    return True, share * read_number(text, "."), share * read_number(text, ",")
