"""A report's files."""

from pathlib import Path

from exp.output.atomic import staged
from exp.output.destination import Destination, Inputs
from exp.output.records import PLOTS
from exp.output.unlisted import is_report
from exp.report.comparison import Comparison
from exp.report.csv_table import csv_table
from exp.report.latex import latex
from exp.report.page import page
from exp.report.plain_text import markdown, terminal
from exp.report.runs import Run

FORMATS = {"report.md": markdown, "report.tex": latex, "report.csv": csv_table, PLOTS: page}


def report_files(folder: Path, inputs: Inputs) -> Destination:
    way_out = "name another folder with --output"
    return Destination(folder, list(FORMATS), way_out, inputs, proof=is_report)


def write_report(comparison: Comparison, output: Destination) -> None:
    print(f"\n{terminal(comparison)}\n")
    with output.staged() as scratch:
        for name, render in FORMATS.items():
            (scratch / name).write_text(render(comparison), encoding="utf-8")
    print(f"Report: {output.folder / PLOTS}, and the tables as .md, .tex and .csv")


def write_run_page(folder: Path) -> None:
    comparison = Comparison.of([Run.load(folder)])
    with staged(folder) as scratch:
        (scratch / PLOTS).write_text(page(comparison), encoding="utf-8")
