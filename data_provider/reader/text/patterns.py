"""What a cell looks like, at a glance."""

import csv
import re
from collections.abc import Iterable

from data_provider.reader.numbers import MISSING

VALUE = re.compile(r"(?:[-+(]|< ?)?[$€£]?[.,]?\d[-+\d.,:'e %$€£)]*|true|false", re.I)
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(rf"\d+([-/. ])\w+\1\d+|\d{{4}}[-/ Q]+\d|(\w+,? )?(\d+ )?{MONTH}[- ]\d|Q\d", re.I)


def is_value(cell: str) -> bool:
    """A number or a date."""
    return bool(VALUE.fullmatch(cell) or DATE.match(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


def split_cells(lines: Iterable[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]
