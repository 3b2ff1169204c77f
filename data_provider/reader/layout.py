"""How a CSV file is laid out, judged from its first lines."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from data_provider.errors import InputError
from data_provider.reader.numbers import MISSING, decimal_mark

SAMPLE_LINES = 100
MOST_HEADINGS = 4  # rows of words as wide as the table: a title, the names, their units
NUMBER_OR_DATE = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?|\d+([-/.])\d+\3\d+.*")
VALUE = re.compile(r"[-+$€£]?[.,]?\d[^a-z]*([a-z]{0,3}[^a-z]*)|\w+ \d+,? \d{4}.*|true|false", re.I)
QUOTED = re.compile(r'"[^"]*"')

Rows = Mapping[int, list[str]]  # by line, counted from 1


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None  # None where no number tells
    names: list[str]  # one per field; empty where the header gives none
    skipped: int  # lines above the first row of data
    notes: list[str]


def find_layout(lines: Sequence[str], file: str, decimal: str | None) -> Layout:
    if not (filled_lines := [QUOTED.sub("x", line).strip() for line in lines if line.strip()]):
        raise InputError(f"{file} is empty. It needs a header, then one row per time step.")
    if "\0" in "".join(filled_lines):
        raise InputError(f"{file} is not a text file. Use CSV, .csv.gz, .parquet or .xlsx.")
    separator = _separator(filled_lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = dict(enumerate(([cell.strip() for cell in row] for row in reader), start=1))
    header, last = _headings(rows)
    names = rows[header]
    has_title = any(any(rows[line]) for line in range(1, header))
    _check_header(names, has_title, f"{file}, line {header}")
    notes = [f"the text above line {header} was skipped as a title"] * has_title
    notes += [f"the text below the names, to line {last}, was skipped as units"] * (last > header)

    body = [row for line, row in rows.items() if line > last]
    trailing = max((len(row) - len(names) for row in body if _width(row) <= len(names)), default=0)
    decimal = decimal or decimal_mark(body, separator, file)
    return Layout(separator, decimal, names + [""] * trailing, last, notes)


def _separator(lines: Sequence[str]) -> str:
    """A comma may be a decimal mark, so any other separator goes first."""
    late = lines[len(lines) // 2 :]
    mark = next((m for m in ";\t|" if 2 * sum(m in line for line in late) > len(late)), ",")
    # But not one that is missing from a header with as many commas as every row. That is text.
    first = next((i for i, line in enumerate(lines) if mark in line), 0)
    commas = {line.count(",") for line in lines[first - 1 :]}
    return "," if first and len(commas) == 1 and commas != {0} else mark


def _headings(rows: Rows) -> tuple[int, int]:
    """The line of the names, and the last line before the data."""
    widths = {line: _width(row) for line, row in rows.items() if any(row)}
    # A header reaches the last column. A title seldom does.
    width = sorted(widths.values())[len(widths) // 2] if widths else 0
    first = next((line for line in widths if widths[line] >= width), 1)
    later = [line for line in widths if line > first][:MOST_HEADINGS]
    data = next((line for line in later if _is_data(rows[line])), None)
    headings = [first, *(line for line in later if data and line < data)]
    header = max(headings, key=lambda line: (len(set(rows[line]) - {""}), _names_time(rows[line])))
    return header, headings[-1]


def _is_data(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return any(map(VALUE.fullmatch, filled)) or all(cell.lower() in MISSING for cell in filled)


def _names_time(row: list[str]) -> bool:
    return any(re.match("date|time", cell, re.I) for cell in row)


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
