"""The report as one HTML page, with no script and nothing to load."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from exp.forecast.drawing import Styles, report_look, styles
from exp.storage.graph import SHUT_OFF, Graph, earned, has_gains, is_shut_off, least_gain
from exp.studies.report import plots
from exp.studies.report.comparison import Cell, Comparison
from exp.studies.report.graph_plot import graph_plot, mean_graph
from exp.studies.report.notes import notes
from exp.studies.report.tables import Table, details, summary

TASKS_PER_PROCESS = 4  # starting one takes as long as drawing two

Task = tuple[Cell, Sequence[str], Styles]


class Picture(NamedTuple):
    caption: str
    svg: Markup  # matplotlib has escaped the names in it
    graph: Graph | None = None  # to list in words


def page(
    tables: Sequence[Table], remarks: Sequence[str], pictures: Sequence[Picture] = (), **more: Any
) -> str:
    """The first table is the page's subject."""
    engine = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = engine.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    content = {"summary": tables[0], "overviews": tables[1:], "notes": remarks, "blocks": ()}
    return template.render(content | more, pictures=pictures)


def comparison_page(comparison: Comparison, overviews: Sequence[Table]) -> str:
    looks = styles(comparison.labels)
    tasks = [
        (cell, block.setup.columns, looks) for block in comparison.blocks for cell in block.cells
    ]
    pictures = iter(_draw_all(tasks))  # in the order in which the page shows the tasks
    return page(
        [summary(comparison, comparison.labels), *overviews],
        notes(comparison, "Bold", "†"),
        blocks=comparison.blocks,
        details=lambda block: details(comparison, block),
        styles=looks,
        next_pictures=lambda: next(pictures),
    )


def _draw_all(tasks: Sequence[Task]) -> list[list[Picture]]:
    processes = min(os.cpu_count() or 1, len(tasks) // TASKS_PER_PROCESS)
    if processes < 2:
        return list(map(_draw, tasks))
    deaf = (signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for this process, which then ends them
    with multiprocessing.get_context("spawn").Pool(processes, signal.signal, deaf) as pool:
        return pool.map(_draw, tasks, chunksize=1)


def _draw(task: Task) -> list[Picture]:
    with report_look():
        return list(_pictures(*task))


def _pictures(cell: Cell, columns: Sequence[str], looks: Styles) -> Iterator[Picture]:
    drawn = {}
    if "mse" in cell.metrics:
        caption = "Forecasts of the first seed against the truth (black), in the file's units"
        drawn[caption] = plots.forecasts(cell, looks)
        drawn["Test error by step and by channel"] = plots.errors(cell, looks)
    drawn["Training curves and cost, for each seed"] = plots.training(cell, looks)
    yield from (Picture(caption, Markup(svg)) for caption, svg in drawn.items() if svg)
    for row in cell.rows:
        if graph := earned(learned := mean_graph(row)):
            which = "that earn their place" if has_gains(graph) else "by weight alone"
            caption = f"The edges of {row.label} {which}, over its seeds"
            yield Picture(caption, Markup(graph_plot(graph, columns)), graph)
        elif learned:
            reason = f"none gains over {least_gain(learned):.0%} on validation"
            yield Picture(f"No edge of {row.label} earns its place: {reason}.", Markup())
        elif is_shut_off(row.runs[0].record):
            yield Picture(f"No edge of {row.label} earns its place: {SHUT_OFF}.", Markup())
