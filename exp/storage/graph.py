"""The learned graph, by name, and its file."""

import csv
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any, NamedTuple

from data_provider.spreadsheet import as_text, from_text

if TYPE_CHECKING:
    from exp.forecast.edges import Edges
    from exp.forecast.predictor import Predictor

LEAST_PERCENT = 2  # of a gain that earns an edge its place
BY_CHANCE = 0.1  # of the edges that earn their place, about this share may be false
SHUT_OFF = (
    "the mixer is shut off, which --neighbors auto does if a trial on the validation rows finds "
    "that no channel helps to forecast another. --neighbors 8 trains it anyway"
)


class Edge(NamedTuple):
    weight: float
    lag: int | None = None
    gain: float | None = None


Graph = dict[str, dict[str, Edge]]  # by target and source
COLUMNS = ("target", "source", *Edge._fields)


def graph_of(predictor: "Predictor") -> Graph:
    """Of a blend, that of the heaviest member which has one."""
    return next(filter(None, (_own_graph(part) for part, _ in predictor.parts)), {})


def _own_graph(predictor: "Predictor") -> Graph:
    """If its edges have not been measured, their weights are averaged over the model's mixers."""
    from exp.forecast.edges import learned_edges, mixers, nodes  # a report does without torch

    network = predictor.network
    if predictor.edges:
        return _by_name(predictor.edges, nodes(network))
    return average([_by_name(learned_edges(network, m), nodes(network)) for m in mixers(network)])


def _by_name(edges: "Edges", nodes: Sequence[str]) -> Graph:
    tables = [table.tolist() for table in edges if table is not None]
    return {
        target: {nodes[j]: Edge(*edge) for j, *edge in zip(*rows, strict=True) if j >= 0}
        for target, *rows in zip(nodes[-len(edges.sources) :], *tables, strict=True)
    }


def average(graphs: Sequence[Graph]) -> Graph:
    """An edge that a graph lacks has no weight and no gain there."""
    found: dict[str, dict[str, list[Edge]]] = defaultdict(lambda: defaultdict(list))
    for graph in graphs:
        for target, source, edge in each_edge(graph):
            found[target][source].append(edge)

    def mean(edges: list[Edge]) -> Edge:
        weights, lags, gains = zip(*edges, strict=True)
        if None in gains:
            return Edge(sum(weights) / len(graphs))
        return Edge(sum(weights) / len(graphs), median_low(lags), sum(gains) / len(graphs))

    return {t: {s: mean(edges) for s, edges in row.items()} for t, row in found.items()}


def each_edge(graph: Graph) -> Iterator[tuple[str, str, Edge]]:
    return ((target, *item) for target, row in graph.items() for item in row.items())


def is_shut_off(record: Mapping[str, Any]) -> bool:
    """Whether a run's mixer has no neighbours. A run that could have none never reads that."""
    return record["config"].get("neighbors") == 0 and "neighbors" not in record["unused"]


def has_gains(graph: Graph) -> bool:
    return all(edge.gain is not None for *_, edge in each_edge(graph))


def least_gain(graph: Graph) -> float:
    """Chance makes as many edges lose as gain, so the losses tell how much a gain must be."""
    gains = sorted(edge.gain or 0 for *_, edge in each_edge(graph))
    for least in (percent / 100 for percent in range(LEAST_PERCENT, 101)):
        losing, gaining = bisect_left(gains, -least), len(gains) - bisect_right(gains, least)
        if losing <= BY_CHANCE * gaining or not gaining:
            break
    return least


def earned(graph: Graph) -> Graph:
    """Without the edges that were measured and gain too little. The best come first."""
    kept: Graph = defaultdict(dict)
    least = least_gain(graph)
    for target, row in graph.items():
        for source, edge in sorted(row.items(), key=lambda e: -(e[1].gain or e[1].weight)):
            if edge.gain is None or edge.gain > least:
                kept[target][source] = edge
    return dict(sorted(kept.items(), key=lambda row: -(next(iter(row[1].values())).gain or 0)))


def write_graph(path: Path, graph: Graph) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for target, source, (weight, lag, gain) in each_edge(graph):
            figures = f"{weight:.6g}", lag, None if gain is None else f"{gain:.6g}"
            writer.writerow((as_text(target), as_text(source), *figures))


def read_graph(path: Path) -> Graph:
    graph: Graph = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            measured: Any = (int(row["lag"]), float(row["gain"])) if row.get("gain") else ()
            edge = Edge(float(row["weight"]), *measured)
            graph[from_text(row["target"])][from_text(row["source"])] = edge
    return dict(graph)
