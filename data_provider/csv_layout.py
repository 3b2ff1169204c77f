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
FRACTION_OR_DATE = re.compile(r"[-+]?\d+[.,/-]\d[-+\d.,/: eETZ]*")
NUMBER_OR_DATE = re.compile(r"[-+\d.,/: eETZ]*")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    header_line: int  # counted from 1; lines above it are a title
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
    filled = {line: sum(map(bool, row)) for line, row in rows.items()}
    # A header fills a row's cells, but for a saved index that has no name. A title does not.
    width = sorted(filled.values())[len(filled) * 3 // 4]
    header_line = next(line for line in rows if filled[line] >= max(width - 1, min(width, 2)))
    names = rows[header_line]
    if all(map(NUMBER_OR_DATE.fullmatch, names)) and any(map(FRACTION_OR_DATE.fullmatch, names)):
        raise InputError(
            f"{path.name} has no header: line {header_line} holds data ({names[0]}, ...). "
            "Add a first line that names the columns."
        )

    body = [row for line, row in rows.items() if line > header_line]
    decimal = "," if any(DECIMAL_COMMA.fullmatch(cell) for row in body for cell in row) else "."
    trailing = max((len(row) - len(names) for row in body if not any(row[len(names) :])), default=0)
    return Layout(separator, decimal, header_line, names + [""] * trailing)
