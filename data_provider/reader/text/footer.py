"""Totals and remarks below a table."""

import re
from collections.abc import Sequence

from data_provider.reader.text.cells import Text
from data_provider.reader.text.patterns import DATE, VALUE, is_value, is_word, split_cells

TAIL = 1 << 16  # bytes
SUMMARY = re.compile(
    r"(grand |sub)?totals?\b|(sum|summe|gesamt|mean|average|avg|median|min|max|count)(imum)?\W*$",
    re.I,
)
ROW_COUNT = re.compile(r"\(?\d+ (rows?|records?)\b", re.I)


def find_footer(text: Text, encoding: str, separator: str) -> list[str]:
    """The lines after the last one that could be a row."""
    start = max(0, len(text.content) - TAIL) // 4 * 4
    lines = list(text.lines(encoding, start))[bool(start) :]
    rows = [split_cells([line], separator)[0] for line in lines[-100:]]
    if not (filled := [row for row in rows if any(map(is_value, row))]):
        return []
    usual, count = filled[len(filled) // 2], 0
    for place in range(len(rows) - 1, 0, -1):
        row, above = rows[place], rows[place - 1]
        is_set_apart = all(map(is_word, filter(None, above))) or bool(SUMMARY.match(above[0]))
        if any(row) and not _is_remark(row, usual, is_set_apart=is_set_apart):
            break
        count = len(rows) - place if any(row) else count
    else:
        return []
    return lines[len(lines) - count :]


def _is_remark(row: Sequence[str], usual: Sequence[str], *, is_set_apart: bool) -> bool:
    """`usual` is a row of the table."""
    first = next(filter(None, row))
    if not is_word(first):
        return bool(ROW_COUNT.match(first))
    if not any(map(VALUE.fullmatch, row)):
        return not any(map(DATE.match, row))
    if is_word(usual[0]):  # rows start with a label too, so only a date can tell them from a total
        return bool(SUMMARY.match(first)) and _has_date(usual) and not _has_date(row)
    return row[0] == first and (is_set_apart or bool(SUMMARY.match(first)))


def _has_date(row: Sequence[str]) -> bool:
    return any(map(DATE.match, row))
