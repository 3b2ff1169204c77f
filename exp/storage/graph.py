"""The learned graph, by column name."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_provider.spreadsheet import as_text, from_text

if TYPE_CHECKING:
    from torch import nn

MIXERS = ("HierarchicalGraphMixer", "BilinearGraphMixer")
Graph = dict[str, dict[str, float]]  # target -> source -> weight


def learned_graph(model: "nn.Module", columns: Sequence[str]) -> Graph:
    """The edges that evaluation uses, averaged over the model's mixers; empty if it has none."""
    modules: list[Any] = list(model.modules())
    mixers = [  # by name, since a checkout's copy of the layer is another class
        module
        for module in modules
        if any(kind.__name__ in MIXERS for kind in type(module).__mro__)
        and module.n_channel == len(columns)
    ]
    return average([_by_name(mixer, columns) for mixer in mixers])


def average(graphs: Sequence[Graph]) -> Graph:
    """An edge that a graph lacks has no weight there."""
    mean: Graph = defaultdict(lambda: defaultdict(float))
    for graph in graphs:
        for target, edges in graph.items():
            for source, weight in edges.items():
                mean[target][source] += weight / len(graphs)
    return dict(mean)


def _by_name(mixer: Any, columns: Sequence[str]) -> Graph:
    sources, weights = (tensor.tolist() for tensor in mixer.graph())
    return {
        target: {columns[source]: weight for source, weight in zip(row, row_weights, strict=True)}
        for target, row, row_weights in zip(columns, sources, weights, strict=True)
        if row
    }


def write_graph(path: Path, graph: Graph) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("target", "source", "weight"))
        for target, edges in graph.items():
            for source, weight in edges.items():
                writer.writerow((as_text(target), as_text(source), f"{weight:.6g}"))


def read_graph(path: Path) -> Graph:
    graph: Graph = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            graph[from_text(row["target"])][from_text(row["source"])] = float(row["weight"])
    return dict(graph)
