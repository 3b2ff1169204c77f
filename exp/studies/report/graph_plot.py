"""The learned graph as a picture."""

from collections.abc import Sequence

import numpy as np

from exp.forecast.drawing import Canvas, name_rows, short
from exp.storage.graph import Edge, Graph, average, each_edge, has_gains
from exp.studies.report.comparison import Row

NAMED_CHANNELS = 32  # more would be too small to read


def mean_graph(row: Row) -> Graph:
    """Averaged over seeds, so that an edge is strong only if all of them found it."""
    return average([run.graph() for run in row.runs])


def graph_plot(graph: Graph, columns: Sequence[str]) -> str:
    """The colour follows an edge's gain, or its weight in a run that has measured none."""
    names = [*graph, *(source for edges in graph.values() for source in edges)]
    if not set(names) <= set(columns):  # it has known inputs or series too
        columns = list(dict.fromkeys(names))
    place = {name: i for i, name in enumerate(columns)}
    edges = [(place[s], place[t], _share(e)) for t, s, e in each_edge(graph)]
    name = "share of error removed" if has_gains(graph) else "weight"
    sources, targets, weights = map(np.array, zip(*sorted(edges, key=lambda e: e[2]), strict=True))
    count, is_named = len(columns), len(columns) <= NAMED_CHANNELS
    side = float(np.clip(0.2 * count, 1.8, 4.6))
    canvas = Canvas(side + (1.6 if is_named else 0.8))

    axes = canvas.panel(
        1.7 if is_named else 0.9, 0.3, side, side, "Each row listens to its columns"
    )
    dots = axes.scatter(
        sources,
        targets,
        s=max(0.9 * side * 72 / count, 2.5) ** 2,
        c=weights,
        cmap="Blues",
        vmin=-0.2 * weights.max(),
        marker="s",
        linewidths=0,
        rasterized=not is_named,
    )
    axes.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5))
    axes.spines[:].set_visible(True)
    bar = canvas.panel(side + (1.85 if is_named else 1.05), 0.3, 0.12, side)
    canvas.figure.colorbar(dots, cax=bar, label=name)
    bar.set_ylim(0, weights.max())
    bar.yaxis.set_label_coords(4.5, 0.5)
    if is_named:
        name_rows(axes, columns)
        names = [short(name) for name in columns]
        axes.set_xticks(range(count), names, fontsize=8, rotation=60, ha="right")
        return canvas.svg()

    axes.set(xlabel="source, by column number", ylabel="target, by column number")
    heard = np.bincount(sources, weights, count)
    most = np.argsort(-heard)[:NAMED_CHANNELS]
    axes = canvas.panel(8.1, 0.3, 2.65, side, f"The {len(most)} most listened to")
    axes.barh(range(len(most)), heard[most], color="#4a90c4")
    name_rows(axes, [columns[i] for i in most])
    axes.set_xlabel(f"{name}, summed")
    return canvas.svg()


def _share(edge: Edge) -> float:
    """A gain has no upper bound, and a few large ones would leave all others pale."""
    return edge.weight if edge.gain is None else edge.gain / (1 + edge.gain)
