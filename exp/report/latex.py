"""The report as LaTeX tables, for `\\input`. They need booktabs and nothing else."""

import re

from exp.report.comparison import Comparison
from exp.report.notes import notes
from exp.report.plain_text import printable
from exp.report.tables import Entry, Table, details, legend, summary

MODELS_ACROSS = 3  # that fit the width of a page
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


def latex(comparison: Comparison) -> str:
    labels = comparison.labels
    marks = "".join(f" {_escaped(text)}" for text in legend(comparison, "Bold", "Dagger"))
    tables = [
        _table(summary(comparison, labels[first : first + MODELS_ACROSS]), marks)
        for first in range(0, len(labels), MODELS_ACROSS)
    ]
    tables += [_table(details(comparison, block, errors=False)) for block in comparison.blocks]
    comments = [r"Needs \usepackage{booktabs}.", *map(_escaped, notes(comparison))]
    return "\n\n".join(["\n".join(f"% {comment}" for comment in comments), *tables]) + "\n"


def _table(table: Table, remark: str = "") -> str:
    figures = len(table.header) - 2
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escaped(table.title)}.{remark}}}",
        r"\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{ll{'r' * figures}}}",
        r"\toprule",
    ]
    if table.groups:
        share = figures // len(table.groups)
        names = (rf"\multicolumn{{{share}}}{{c}}{{{_escaped(name)}}}" for name in table.groups)
        rules = (rf"\cmidrule(lr){{{i + 3}-{i + 2 + share}}}" for i in range(0, figures, share))
        lines += [" & ".join(["", "", *names]) + r" \\", " ".join(rules)]
    lines.append(" & ".join(map(_escaped, table.header)) + r" \\")
    for section in table.sections:
        lines += [r"\midrule", *(" & ".join(map(_entry, row)) + r" \\" for row in section)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}"])


def _entry(entry: Entry) -> str:
    marked = {"": "%s", "winner": r"\textbf{%s}", "tie": r"$^\dagger$%s"}[entry.mark]
    text = marked % _escaped(entry.text)
    return text + rf"{{\tiny\,$\pm${entry.spread}}}" * bool(entry.spread)


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(SPECIAL))  # or they join to a dash
