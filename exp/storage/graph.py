"""The learned graph, by column name."""

import csv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_provider.spreadsheet import as_text, from_text

if TYPE_CHECKING:
    from data_provider.peers import Peers
    from exp.forecast.predictor import Predictor
    from exp.training.network import Network

MIXERS = ("HierarchicalGraphMixer", "BilinearGraphMixer")
Graph = dict[str, dict[str, float]]  # target -> source -> weight


def graph_of(predictor: "Predictor") -> Graph:
    """Of a blend, that of the heaviest member which has one."""
    return next(filter(None, (learned_graph(part.network) for part, _ in predictor.parts)), {})


def learned_graph(network: "Network") -> Graph:
    """The edges that evaluation uses, averaged over the model's mixers; empty if it has none."""
    schema, peers = network.used_schema, network.peers
    ranks = range(peers.neighbours.shape[1] if peers else 0)  # stand in for a series' neighbours
    is_quantile = bool(network.probabilities)
    names = [*ranks, *schema.known, *schema.channels] if is_quantile else schema.channels
    mixers = [  # by name, since a checkout's copy of the layer is another class
        module
        for module in list[Any](network.model.modules())
        if any(kind.__name__ in MIXERS for kind in type(module).__mro__)
        and module.n_channel == len(names)
    ]
    graph = average([_by_name(mixer, names) for mixer in mixers])
    if peers and ranks:
        return _by_series(graph[schema.targets[0]], peers)
    return {
        name: edges for name, edges in graph.items() if name in schema.targets or not is_quantile
    }


def _by_series(edges: Mapping[Any, float], peers: "Peers") -> Graph:
    """All series share their edges, to the first of their neighbours, the second, and so on."""
    from data_provider.series import readable  # which needs pandas

    labels = readable(peers.labels).tolist()
    return {
        label: {
            source if isinstance(source, str) else labels[theirs[source]]: weight
            for source, weight in edges.items()
            if isinstance(source, str) or theirs[source] >= 0
        }
        for label, theirs in zip(labels, peers.neighbours.tolist(), strict=True)
    }


def average(graphs: Sequence[Graph]) -> Graph:
    """An edge that a graph lacks has no weight there."""
    mean: Graph = defaultdict(lambda: defaultdict(float))
    for graph in graphs:
        for target, edges in graph.items():
            for source, weight in edges.items():
                mean[target][source] += weight / len(graphs)
    return dict(mean)


def _by_name(mixer: Any, columns: Sequence[Any]) -> Graph:
    sources, weights = (tensor.tolist() for tensor in mixer.graph())
    return {
        target: {columns[source]: weight for source, weight in zip(row, row_weights, strict=True)}
        for target, row, row_weights in zip(columns[-len(sources) :], sources, weights, strict=True)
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
