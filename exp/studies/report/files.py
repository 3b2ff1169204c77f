"""A report's files."""

from collections.abc import Sequence
from pathlib import Path

from data_provider.log import log
from exp.storage.atomic import staged
from exp.storage.destination import Destination, Inputs
from exp.storage.migrations.outputs import is_report
from exp.storage.records import PLOTS
from exp.studies.report.comparison import Comparison
from exp.studies.report.csv_table import csv_table
from exp.studies.report.latex import latex
from exp.studies.report.notes import notes
from exp.studies.report.overview import overviews
from exp.studies.report.page import comparison_page
from exp.studies.report.plain_text import markdown, terminal
from exp.studies.report.runs import Run
from exp.studies.report.tables import details, summary

FILES = ("report.md", "report.tex", "report.csv", PLOTS)
MODELS_ACROSS = 3  # that fit the width of a printed page


def report_files(folder: Path, inputs: Inputs, more: Sequence[str] = ()) -> Destination:
    way_out = "name another folder with --output"
    return Destination(folder, [*FILES, *more], way_out, inputs, proof=None if more else is_report)


def write_report(comparison: Comparison, output: Destination) -> None:
    labels, spanning = comparison.labels, overviews(comparison)
    by_block = [details(comparison, block) for block in comparison.blocks]
    log.info(f"\n{terminal([*by_block, *spanning], notes(comparison, '*', '~'))}\n")
    whole = summary(comparison, labels)
    across = [
        summary(comparison, labels[i : i + MODELS_ACROSS])
        for i in range(0, len(labels), MODELS_ACROSS)
    ]
    parts = ("standing", "cost") if comparison.is_tested else ("cost",)  # together, too wide
    narrow = [details(comparison, block, [part]) for block in comparison.blocks for part in parts]
    texts = (
        markdown([*spanning, whole, *by_block], notes(comparison, "Bold", "†")),
        latex(across, [*spanning, *narrow], notes(comparison, "Bold", "Dagger")),
        csv_table(comparison),
        comparison_page(comparison, spanning),
    )
    with output.staged() as scratch:
        for name, text in zip(FILES, texts, strict=True):
            (scratch / name).write_text(text, encoding="utf-8")
    log.info(f"Report: {output.folder / PLOTS}, and the tables as .md, .tex and .csv")


def write_run_page(folder: Path) -> None:
    comparison = Comparison.of([Run.load(folder)])
    with staged(folder) as scratch:
        (scratch / PLOTS).write_text(
            comparison_page(comparison, overviews(comparison)), encoding="utf-8"
        )
