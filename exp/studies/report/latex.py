"""The report as LaTeX tables, for `\\input`. They need booktabs and nothing else."""

import re
import textwrap
from collections.abc import Sequence

from data_provider.names import printable
from exp.studies.report.tables import Entry, Table

MOST_FLOATS = 16  # LaTeX stops when too many wait for a place
# pdfLaTeX stops at these, so it gets their code points. LuaLaTeX and XeLaTeX get the letters.
NOT_IN_PDFLATEX = re.compile("[^ -ÿ]|[«»ÐðÞþ]")
SPECIAL = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a line break, these two would be read as its arguments
        "*": "{*}",
    }
)


def latex(main: Sequence[Table], others: Sequence[Table], remarks: Sequence[str]) -> str:
    """The `remarks` stand under each of the `main` tables."""
    tables = [*(_table(table, remarks) for table in main), *map(_table, others)]
    for i in range(MOST_FLOATS, len(tables), MOST_FLOATS):
        tables[i] = f"\\clearpage\n{tables[i]}"
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *tables]) + "\n"


def _table(table: Table, remarks: Sequence[str] = ()) -> str:
    figures = len(table.header) - 2
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escaped(table.title)}.}}",
        r"\scriptsize\setlength{\tabcolsep}{1.5pt}",
        rf"\begin{{tabular}}{{ll{'r' * figures}}}",
        r"\toprule",
    ]
    if table.groups:
        share = figures // len(table.groups)
        names = (rf"\multicolumn{{{share}}}{{c}}{{{_wrapped(name)}}}" for name in table.groups)
        rules = (rf"\cmidrule(lr){{{i + 3}-{i + 2 + share}}}" for i in range(0, figures, share))
        lines += [" & ".join(["", "", *names]) + r" \\", " ".join(rules)]
    lines.append(" & ".join(_wrapped(name, width=10, side="r") for name in table.header) + r" \\")
    for section in table.sections:
        lines += [r"\midrule", *(" & ".join(map(_entry, row)) + r" \\" for row in section)]
    lines += [r"\bottomrule", r"\end{tabular}"]
    if remarks:
        lines += [r"\par\smallskip\raggedright", *map(_escaped, remarks)]
    return "\n".join([*lines, r"\end{table}"])


def _entry(entry: Entry) -> str:
    marked = {"": "%s", "winner": r"\textbf{%s}", "tie": r"$^\dagger$%s"}[entry.mark]
    text = marked % _wrapped(entry.text)
    return text + rf"{{\tiny\,$\pm${entry.spread}}}" * bool(entry.spread)


def _wrapped(text: str, width: int = 18, side: str = "l") -> str:
    lines = [_escaped(line) for line in textwrap.wrap(text, width, break_long_words=len(text) > 30)]
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _escaped(text: str) -> str:
    text = re.sub("-(?=-)", "-{}", printable(text).translate(SPECIAL))  # or they join to a dash
    return NOT_IN_PDFLATEX.sub(
        lambda m: rf"\ifdefined\Umathchar{{{m[0]}}}\else{{[U+{ord(m[0]):04X}]}}\fi{{}}", text
    )
