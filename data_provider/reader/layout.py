"""How a CSV file is laid out, judged from its first lines."""

import csv
import itertools
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from data_provider.errors import InputError
from data_provider.reader.numbers import MISSING, decimal_mark, may_have_thousands

SAMPLE_LINES = 200
SPREAD_LINES = 2000  # from all over the file, where the first ones show no decimal mark
NUMBER_OR_DATE = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?|\d+([-/.])\d+\3\d+.*")
VALUE = re.compile(r"[-+(]?[$€£]?[.,]?\d[-+\d.,:'e %$€£)]*|true|false", re.I)
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(rf"\d+([-/. ])\w+\1\d+|\d{{4}}[-/ Q]+\d|(\w+,? )?(\d+ )?{MONTH}[- ]\d|Q\d", re.I)
UNIT = re.compile(r"^[^ ]*[°%/]|^[(\[]")
QUOTED = re.compile(r'"[^"]*"')

Rows = Mapping[int, list[str]]  # by line, counted from 1


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None  # None where no number tells
    names: list[str]  # one per field; empty where the header gives none
    skipped: int  # lines above the first row of data
    notes: list[str]
    has_unclear_points: bool  # as in 1.234, where no number tells


def find_layout(
    text: Callable[[], Iterator[str]],
    length: int,
    file: str,
    decimal: str | None,
    likely: str | None,
    *,
    has_numbers: bool,
) -> Layout:
    """`text` gives the file's lines, of which there are about `length`.

    The decimal mark is `decimal`, or else the one that the numbers need, or else `likely`.
    """
    lines = [line.lstrip("\ufeff") for line in itertools.islice(text(), SAMPLE_LINES)]
    if not (filled_lines := [QUOTED.sub("x", line).strip() for line in lines if line.strip()]):
        raise InputError(f"{file} is empty. It needs a header, then one row per time step.")
    if "\0" in "".join(filled_lines):
        raise InputError(f"{file} is not a text file. Use CSV, .csv.gz, .parquet or .xlsx.")
    separator = _separator(filled_lines)
    rows = dict(enumerate(_cells(lines, separator), start=1))
    if _has_row_names(list(rows.values())):
        rows[1].insert(0, "")
    header, last = _headings(rows, has_numbers=has_numbers)
    names = rows[header]
    has_title = any(any(rows[line]) for line in range(1, header))
    _check_header(names, has_title, f"{file}, line {header}")
    notes = [f"the text above line {header} was skipped as a title"] * has_title
    notes += [f"the text below the names, to line {last}, was skipped as units"] * (last > header)

    body = [row for line, row in rows.items() if line > last]
    trailing = max((len(row) - len(names) for row in body if _width(row) <= len(names)), default=0)
    is_unclear = False
    if not (decimal := decimal or decimal_mark(body)) and separator != "," and has_numbers:
        body += _cells(itertools.islice(text(), last, None, length // SPREAD_LINES + 1), separator)
        if not (decimal := decimal_mark(body) or likely):
            is_unclear = may_have_thousands(body, file)
    return Layout(separator, decimal, names + [""] * trailing, last, notes, is_unclear)


def _cells(lines: Iterable[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _separator(lines: Sequence[str]) -> str:
    """A comma may be a decimal mark, so any other separator goes first."""
    late = lines[len(lines) // 2 :]
    mark = next((m for m in ";\t|" if 2 * sum(m in line for line in late) > len(late)), ",")
    # But not one that is missing from a header with as many commas as every row. That is text.
    first = next((i for i, line in enumerate(lines) if mark in line), 0)
    commas = {line.count(",") for line in lines[first - 1 :]}
    return "," if first and len(commas) == 1 and commas != {0} else mark


def _has_row_names(rows: Sequence[list[str]]) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    firsts = [row[0] if len(row) == len(rows[0]) + 1 else "" for row in rows[1:] if row]
    return len(firsts) > 2 and all(
        a.isdecimal() and b == str(int(a) + 1) for a, b in itertools.pairwise(firsts)
    )


def _headings(rows: Rows, *, has_numbers: bool) -> tuple[int, int]:
    """The line of the names, and the last line before the data."""
    if not (filled := {line: row for line, row in rows.items() if any(row)}):
        return 1, 1
    late = list(filled.values())[len(filled) // 2 :]
    width, fields = (statistics.median_high(map(count, late)) for count in (_width, len))
    # A header reaches the last column. A title seldom does.
    first = next(line for line, row in filled.items() if _width(row) >= width)
    dates = [i for i, cell in enumerate(late[-1]) if DATE.match(cell)][:1]
    below = [line for line, row in filled.items() if line > first and has_numbers]
    # What is wider than the table belongs to a preamble, as long as other names follow.
    renamed = [
        line for line in below if _names_time(rows[line][i] for i in dates if i < len(rows[line]))
    ]
    skipped = [
        line for line in below if renamed and line < renamed[0] and _width(rows[line]) > fields
    ]
    data = next((n for n in below if n not in skipped and _is_data(rows[n], dates)), first)
    headings = [first, *(line for line in below if line < data)]

    def merit(line: int) -> tuple[object, ...]:
        row = rows[line]
        names = min(len(set(row) - {""}), fields) - (_width(row) > fields)
        are_units = all(UNIT.search(cell) for cell in row if cell)
        # A title's line may be as wide as the header. It has a value, or an empty line below it.
        values = [cell for cell in row if VALUE.fullmatch(cell) or DATE.match(cell)]
        is_title = not all(map(str.isdecimal, values)) or line + 1 not in filled
        is_title &= line < headings[-1]
        return names, not is_title, _names_time(row), not are_units, not values, " " not in row[0]

    return max(headings, key=merit), headings[-1]


def _is_data(row: list[str], dates: list[int]) -> bool:
    """`dates` has the place of the table's dates, if it has any."""
    filled = [cell for cell in row if cell.lower() not in MISSING]
    if any(row[i][:1].isalpha() and not DATE.match(row[i]) for i in dates if i < len(row)):
        return False
    return not filled or any(VALUE.fullmatch(cell) or DATE.match(cell) for cell in filled)


def _names_time(cells: Iterable[str]) -> bool:
    return any(re.match(r"#? ?(dat[eu]|time|zeit|(day|month|year)$)", cell, re.I) for cell in cells)


def _width(row: list[str]) -> int:
    return max((i for i, cell in enumerate(row, start=1) if cell), default=0)


def _check_header(names: list[str], title: bool, place: str) -> None:
    """Whole numbers pass for names, as sensors' numbers do. Fractions and dates do not."""
    cells = [name for name in names if name]
    if not all(map(NUMBER_OR_DATE.fullmatch, cells)):
        return
    if title and not (all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells) > 3):
        raise InputError(
            f"{place}: there are {len(cells)} cells, but fewer names above them. Name every "
            "column. In a file of one column, write decimals with a point."
        )
    if not all(map(str.isdecimal, cells)):
        raise InputError(
            f"{place}: there is no header, only data ({cells[0]}, ...). "
            "Start the file with a line that names the columns in words."
        )
