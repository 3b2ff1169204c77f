"""The learned graph, by column name."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from torch import nn

from layers.GraphMixer import HierarchicalGraphMixer

Graph = dict[str, dict[str, float]]  # target -> source -> weight
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def learned_graph(model: nn.Module, columns: Sequence[str]) -> Graph:
    """The edges that evaluation uses, averaged over the model's mixers; empty if it has none."""
    mixers = [
        module
        for module in model.modules()
        if isinstance(module, HierarchicalGraphMixer) and module.n_channel == len(columns)
    ]
    graph: Graph = defaultdict(lambda: defaultdict(float))
    for mixer in mixers:
        sources, weights = (tensor.tolist() for tensor in mixer.graph())
        for target, row, row_weights in zip(columns, sources, weights, strict=True):
            for source, weight in zip(row, row_weights, strict=True):
                graph[target][columns[source]] += weight / len(mixers)
    return dict(graph)


def write_graph(path: Path, graph: Graph) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("target", "source", "weight"))
        for target, edges in graph.items():
            writer.writerows((_text(target), _text(s), f"{w:.6g}") for s, w in edges.items())


def _text(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name
