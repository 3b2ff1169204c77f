"""The report as one HTML page, with no script and nothing to load."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from exp.output.graph import Graph
from exp.report import plots
from exp.report.comparison import Block, Cell, Comparison
from exp.report.drawing import Styles, report_look, styles
from exp.report.graph_plot import graph_plot, mean_graph
from exp.report.notes import notes
from exp.report.tables import details, legend, summary


class Picture(NamedTuple):
    caption: str
    svg: Markup  # matplotlib has escaped the names in it
    graph: Graph | None = None  # to list in words


def page(comparison: Comparison) -> str:
    engine = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = engine.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    looks = styles(comparison.labels)
    with report_look():
        return template.render(
            comparison=comparison,
            summary=summary(comparison, comparison.labels),
            details=lambda block: details(comparison, block),
            notes=[*legend(comparison, "Bold", "†"), *notes(comparison)],
            styles=looks,
            pictures=lambda block, cell: _pictures(comparison, block, cell, looks),
        )


def _pictures(comparison: Comparison, block: Block, cell: Cell, looks: Styles) -> Iterator[Picture]:
    drawn = {}
    if comparison.is_tested:
        caption = "Forecasts of the first seed against the truth (black), in the file's units"
        drawn[caption] = plots.forecasts(cell, looks)
        drawn["Test error by step and by channel"] = plots.errors(cell, looks)
    drawn["Training curves and cost, for each seed"] = plots.training(cell, looks)
    yield from (Picture(caption, Markup(svg)) for caption, svg in drawn.items() if svg)
    for row in cell.rows:
        if graph := mean_graph(row):
            svg = graph_plot(graph, block.setup.columns)
            yield Picture(f"The graph that {row.label} learned, over its seeds", Markup(svg), graph)
