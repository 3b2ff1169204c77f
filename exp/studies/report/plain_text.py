"""The report for a terminal, and as Markdown."""

import re
import textwrap
from collections.abc import Callable, Sequence

from data_provider.names import printable
from exp.studies.report.tables import Entry, Table

# Markup, and what a renderer would make a link of.
MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.")


def terminal(tables: Sequence[Table], remarks: Sequence[str]) -> str:
    parts = []
    for table in tables:
        header, *rows = ["  ".join(row).rstrip() for row in _aligned(table, _terminal_entry)]
        parts.append("\n".join([printable(table.title), header, "-" * len(header), *rows]))
    wrapped = (textwrap.fill(printable(remark), 100, subsequent_indent="  ") for remark in remarks)
    return "\n\n".join([*parts, "\n".join(wrapped)])


def markdown(tables: Sequence[Table], remarks: Sequence[str]) -> str:
    parts = [*map(_markdown_table, tables), "## Notes"]
    return "\n\n".join([*parts, "\n".join(f"- {_escaped(remark)}" for remark in remarks)]) + "\n"


def _markdown_table(table: Table) -> str:
    header, *rows = _aligned(table, _markdown_entry)
    rule = ["-" * (len(name) - 1) + ("-" if i < 2 else ":") for i, name in enumerate(header)]
    lines = (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return "\n".join([f"## {_escaped(table.title)}", "", *lines])


def _aligned(table: Table, show: Callable[[Entry], str]) -> Sequence[Sequence[str]]:
    header = list(table.header)
    if table.groups:
        share = len(header[2:]) // len(table.groups)
        header[2:] = [f"{table.groups[i // share]} {name}" for i, name in enumerate(header[2:])]
    entries = [list(map(Entry, header)), *(row for section in table.sections for row in section)]
    rows = [[show(entry) for entry in row] for row in entries]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [(text.ljust if i < 2 else text.rjust)(widths[i]) for i, text in enumerate(row)]
        for row in rows
    ]


def _terminal_entry(entry: Entry) -> str:
    mark = {"": "", "winner": "*", "tie": "~"}[entry.mark]
    return mark + printable(entry.text) + f" +/- {entry.spread}" * bool(entry.spread)


def _markdown_entry(entry: Entry) -> str:
    text = {"": "{}", "winner": "**{}**", "tie": "†{}"}[entry.mark].format(_escaped(entry.text))
    return text + f" ± {entry.spread}" * bool(entry.spread)


def _escaped(text: str) -> str:
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return MARKDOWN_SPECIAL.sub(lambda m: entities.get(m[0], f"\\{m[0]}"), printable(text))
