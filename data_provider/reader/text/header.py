"""Which of a table's first lines name its columns."""

import itertools
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence

from data_provider.errors import InputError
from data_provider.reader.numbers import MISSING
from data_provider.reader.text.patterns import DATE, is_value

NUMBER_OR_DATE = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?|\d+([-/.])\d+\3\d+.*")
UNIT = re.compile(r"^[^ ]*[°%/]|^[(\[]")

Rows = Mapping[int, list[str]]  # by line, counted from 1


def headings(rows: Rows, *, has_numbers: bool) -> tuple[int, list[int]]:
    """The line of the names, and all the lines of headings, such as units."""
    if not (filled := {line: row for line, row in rows.items() if any(row)}):
        return 1, [1]
    late = list(filled.values())[len(filled) // 2 :]
    usual, fields = (statistics.median_high(map(count, late)) for count in (width, len))
    # A header reaches the last column. A title seldom does.
    first = next(line for line, row in filled.items() if width(row) >= usual)
    dates = [i for i, cell in enumerate(late[-1]) if DATE.match(cell)][:1]
    below = [line for line, row in filled.items() if line > first and has_numbers]
    # What is wider than the table belongs to a preamble, as long as other names follow.
    renamed = [
        line for line in below if _names_time(rows[line][i] for i in dates if i < len(rows[line]))
    ]
    skipped = [
        line for line in below if renamed and line < renamed[0] and width(rows[line]) > fields
    ]
    data = next((n for n in below if n not in skipped and _is_data(rows[n], dates)), first)
    lines = [first, *(line for line in below if line < data)]

    def merit(line: int) -> tuple[object, ...]:
        row = rows[line]
        names = min(len(set(row) - {""}), fields) - (width(row) > fields)
        are_units = all(UNIT.search(cell) for cell in row if cell)
        # A title's line may be as wide as the header. It has a value, or an empty line below it.
        values = list(filter(is_value, row))
        is_title = not all(map(str.isdecimal, values)) or line + 1 not in filled
        is_title &= line < lines[-1]
        return names, not is_title, _names_time(row), not are_units, not values, " " not in row[0]

    return max(lines, key=merit), lines


def column_names(header: list[str], levels: Sequence[list[str]]) -> list[str]:
    """Names that repeat are joined with those above and below them, as pandas saves its levels."""
    filled = list(filter(None, header))
    if len(set(filled)) < len(filled):
        tiers = [_spread(row, len(header)) for row in levels if 1 < width(row) <= len(header)]
        header = ["_".join(filter(None, cells)) for cells in zip(*tiers, strict=True)] or header
    # Below its levels, pandas gives the index's name a line of its own.
    is_index_name = len(levels) > 2 and width(levels[-1]) == 1
    return [levels[-1][0], *header[1:]] if is_index_name else header


def has_row_names(rows: Sequence[list[str]]) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    firsts = [row[0] if len(row) == len(rows[0]) + 1 else "" for row in rows[1:] if row]
    return len(firsts) > 2 and all(
        a.isdecimal() and b == str(int(a) + 1) for a, b in itertools.pairwise(firsts)
    )


def check_header(names: list[str], below: list[str], has_title: bool, place: str) -> None:
    """Whole numbers pass for names, as sensors' numbers do. So do dates, if all are dates."""
    cells = [name for name in names if name]
    is_date_too = any(DATE.match(a) and DATE.match(b) for a, b in zip(names, below, strict=False))
    are_dates = cells[2:] and all(map(DATE.match, cells))
    if not is_date_too and (are_dates or not all(map(NUMBER_OR_DATE.fullmatch, cells))):
        return
    if has_title and not (all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells) > 3):
        raise InputError(
            f"{place}: there are {len(cells)} cells, but fewer names above them. Name every "
            "column. In a file of one column, write decimals with a point."
        )
    if not all(map(str.isdecimal, cells)):
        raise InputError(
            f"{place}: there is no header, only data ({cells[0]}, ...). "
            "Start the file with a line that names the columns in words."
        )


def width(row: list[str]) -> int:
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def _spread(row: list[str], length: int) -> list[str]:
    """A merged cell has its text in its first column only."""
    last = ""
    return [last := cell or last for cell in (row + [""] * length)[:length]]


def _is_data(row: list[str], dates: list[int]) -> bool:
    """`dates` has the place of the table's dates, if it has any."""
    filled = [cell for cell in row if cell.lower() not in MISSING]
    if any(row[i][:1].isalpha() and not DATE.match(row[i]) for i in dates if i < len(row)):
        return False
    return not filled or any(map(is_value, filled))


def _names_time(cells: Iterable[str]) -> bool:
    return any(re.match(r"#? ?(dat[eu]|time|zeit|(day|month|year)$)", cell, re.I) for cell in cells)
