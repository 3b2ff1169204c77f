"""A model's graph as a table, with a row for each target and a column for each of its edges."""

from typing import Any, NamedTuple

from torch import Tensor

from exp.training.network import Network

MIXERS = ("HierarchicalGraphMixer", "BilinearGraphMixer")


class Edges(NamedTuple):
    """All are `[targets, K]`, the heaviest edge first. The targets are the last of the nodes."""

    sources: Tensor  # places among the nodes; -1 for none
    weights: Tensor
    lags: Tensor | None = None  # in steps
    gains: Tensor | None = None  # by which share the target's error rises without the edge


def inputs(network: Network) -> list[str]:
    """The mixers' channels, less the places at their start that hold a series' neighbours."""
    schema = network.used_schema
    return [*schema.known, *schema.channels] if network.probabilities else [*schema.channels]


def neighbour_count(network: Network) -> int:
    return network.peers.neighbours.shape[1] if network.peers else 0


def mixers(network: Network) -> list[Any]:
    """Found by their class's name, since a checkout's copy of the layer is another class."""
    return [
        module
        for module in list[Any](network.model.modules())
        if any(kind.__name__ in MIXERS for kind in type(module).__mro__)
        and module.n_channel == neighbour_count(network) + len(inputs(network))
        and module.k
    ]
