"""How a text is laid out, judged from its first and last lines."""

import csv
import itertools
import re
from collections.abc import Sequence

from data_provider.errors import InputError
from data_provider.reader.file_format import FileFormat, FileOptions, Layout
from data_provider.reader.numbers import decimal_mark, may_have_thousands
from data_provider.reader.text.cells import Text
from data_provider.reader.text.footer import find_footer
from data_provider.reader.text.header import (
    check_header,
    column_names,
    has_row_names,
    headings,
    width,
)
from data_provider.reader.text.patterns import split_cells

SAMPLE_LINES = 200
SPREAD_LINES = 2000  # from all over the file, where the first ones show no decimal mark
QUOTED = re.compile(r'"[^"]*"')
RECORD_NUMBER = "RN"  # the unit that Campbell's loggers give it


def find_layout(text: Text, options: FileOptions, trained: FileFormat | None = None) -> Layout:
    """A later file may be saved in another way. `trained` settles what it leaves open."""
    try:
        return _find(text, options, trained or FileFormat())
    except csv.Error as error:
        raise text.irregular(str(error)) from None


def _find(text: Text, options: FileOptions, trained: FileFormat) -> Layout:
    stored = trained.layout
    code_page = [stored.encoding] if stored and not stored.encoding.startswith("utf") else []
    encoding = text.encoding(*[options.encoding] if options.encoding else ["utf-8", *code_page])
    separator = _separator(_first_lines(text, encoding), text.name)
    footer = find_footer(text, encoding, separator) if text.has_numbers else []
    cut = len("".join(footer).encode(encoding.removesuffix("-sig"), "replace"))
    end = len(text.content) - cut

    rows = dict(enumerate(split_cells(_first_lines(text, encoding, end), separator), start=1))
    if has_row_names(list(rows.values())):
        rows[1].insert(0, "")
    header, lines = headings(rows, has_numbers=text.has_numbers)
    if stored and rows.get(stored.header) == list(stored.names):
        header, lines = stored.header, sorted({stored.header, *lines})
    last, has_title = lines[-1], any(any(rows[line]) for line in range(1, header))
    check_header(rows[header], rows.get(last + 1, []), has_title, f"{text.name}, line {header}")
    names = column_names(rows[header], [rows[line] for line in lines])
    notes = [f"the text above line {header} was skipped as a title"] * has_title
    notes += [f"the text below the names, to line {last}, was skipped as units"] * (last > header)
    notes *= names == rows[header]
    notes += [
        f"the text from {line.strip()[:30]!r} on was skipped as a footer" for line in footer[:1]
    ]
    below = [zip(names, rows[line], strict=False) for line in lines if line > header]
    numbering = tuple(name for units in below for name, unit in units if unit == RECORD_NUMBER)

    body = [row for line, row in rows.items() if line > last]
    trailing = max((len(row) - len(names) for row in body if width(row) <= len(names)), default=0)
    decimal, is_unclear = text.decimal or options.decimal or decimal_mark(body), False
    if not decimal and separator != "," and text.has_numbers:
        everywhere = text.lines(encoding, stop=end)
        spread = itertools.islice(everywhere, last, None, text.length // SPREAD_LINES + 1)
        body += split_cells(spread, separator)
        decimal = decimal_mark(body) or trained.columns.decimal
        decimal = decimal or (stored.decimal if stored and stored.separator == separator else None)
        is_unclear = not decimal and may_have_thousands(body, text.name)
    padded = (*names, *[""] * trailing)
    return Layout(
        encoding, separator, decimal, padded, header, last, cut, numbering, is_unclear, tuple(notes)
    )


def _first_lines(text: Text, encoding: str, end: int | None = None) -> list[str]:
    lines = itertools.islice(text.lines(encoding, stop=end), SAMPLE_LINES)
    return [line.lstrip("\ufeff") for line in lines]


def _separator(lines: Sequence[str], file: str) -> str:
    """A comma may be a decimal mark, so any other separator goes first."""
    if not (lines := [QUOTED.sub("x", line).strip() for line in lines if line.strip()]):
        raise InputError(f"{file} is empty. It needs a header, then one row per time step.")
    if "\0" in "".join(lines):
        raise InputError(f"{file} is not a text file. Use CSV, .csv.gz, .parquet or .xlsx.")
    late = lines[len(lines) // 2 :]
    mark = next((m for m in ";\t|" if 2 * sum(m in line for line in late) > len(late)), ",")
    # But not one that is missing from a header with as many commas as every row. That is text.
    first = next((i for i, line in enumerate(lines) if mark in line), 0)
    commas = {line.count(",") for line in lines[first - 1 :]}
    return "," if first and len(commas) == 1 and commas != {0} else mark
