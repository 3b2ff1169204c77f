"""How a CSV file is laid out, judged from its first lines."""

import csv
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from data_provider.errors import InputError

ENCODING = "utf-8-sig"
SAMPLE_LINES = 100
# 1,234 could be a thousand, so it is no evidence of a decimal comma.
DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][-+]?\d+)?")
NUMBER_OR_DATE = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?|\d+([-/.])\d+\3\d+.*")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    header_line: int  # counted from 1
    title: bool  # whether there is text above the header
    names: list[str]  # one per field; empty where the header gives none


def find_layout(path: Path) -> Layout:
    with path.open(encoding=ENCODING, newline="") as file:
        lines = list(itertools.islice(file, SAMPLE_LINES))
    if not (filled_lines := [line for line in lines if line.strip()]):
        raise InputError(f"{path.name} is empty. It needs a header, then one row per time step.")
    # A comma may be a decimal mark, so any other separator goes first.
    middle = filled_lines[len(filled_lines) // 2]
    separator = next((mark for mark in ";\t|" if mark in middle.strip()), ",")

    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = dict(enumerate(([cell.strip() for cell in row] for row in reader), start=1))
    widths = {line: _width(row) for line, row in rows.items() if any(row)}
    # A header reaches the last column. A title does not.
    width = sorted(widths.values())[len(widths) // 2] if widths else 0
    header_line = next((line for line in widths if widths[line] >= width), 1)
    names = rows[header_line]
    title = header_line > min(widths, default=1)
    _check_header(names, title, f"{path.name}, line {header_line}")

    body = [row for line, row in rows.items() if line > header_line]
    decimal = "," if any(DECIMAL_COMMA.fullmatch(cell) for row in body for cell in row) else "."
    trailing = max((len(row) - len(names) for row in body if _width(row) <= len(names)), default=0)
    return Layout(separator, decimal, header_line, title, names + [""] * trailing)


def _width(row: list[str]) -> int:
    return max((i for i, cell in enumerate(row, start=1) if cell), default=0)


def _check_header(names: list[str], title: bool, place: str) -> None:
    """Whole numbers pass for names, as sensors' numbers do. Fractions and dates do not."""
    cells = [name for name in names if name]
    if not all(map(NUMBER_OR_DATE.fullmatch, cells)):
        return
    if title:
        raise InputError(
            f"{place}: there are {len(cells)} cells, but fewer names above them. Name every "
            "column. In a file of one column, write decimals with a point."
        )
    if not all(map(str.isdecimal, cells)):
        raise InputError(
            f"{place}: there is no header, only data ({cells[0]}, ...). "
            "Start the file with a line that names the columns in words."
        )
