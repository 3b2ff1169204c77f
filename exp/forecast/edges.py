"""A model's graph as a table, with a row for each target and a column for each of its edges."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from data_provider.panel import Panel
from data_provider.series import readable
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


def nodes(network: Network) -> list[str]:
    """The inputs, and then the series if they have neighbours."""
    peers = network.peers if neighbour_count(network) else None
    return inputs(network) + (readable(peers.labels).tolist() if peers else [])


def learned_edges(network: Network, mixer: Any) -> Edges:
    """Into the targets. All series share a weight for their first neighbour, and so on."""
    sources, weights = (each[-len(network.schema.targets) :].cpu() for each in mixer.graph())
    if not (network.peers and neighbour_count(network)):
        return Edges(sources, weights)
    theirs, own = torch.tensor(network.peers.neighbours), torch.arange(len(inputs(network)))
    theirs = (theirs + len(own)).where(theirs >= 0, -1)
    sources = torch.cat([theirs, own.expand(len(theirs), -1)], dim=1)[:, sources[0]]
    return Edges(sources, weights.expand_as(sources))


def lost_gains(edges: Edges, network: Network, recent: Panel) -> Tensor:
    """`[S, H, targets]`: by which share the error rises for what the sources lack in `recent`.

    A step loses an edge's gain if the source has no value one lag before it.
    """
    assert edges.lags is not None and edges.gains is not None
    series, is_missing = recent.series, torch.from_numpy(np.isnan(recent.values))
    ahead = torch.arange(network.shape.pred_len)[:, None]
    first, length = (torch.tensor(each)[:, None, None] for each in (series.offsets, series.lengths))
    channels = edges.sources - (len(inputs(network)) - is_missing.shape[1])
    gains = edges.gains.clamp(min=0) * (channels >= 0)
    lost = torch.zeros(())
    for channel, lag, gain in zip(channels.clamp(min=0).T, edges.lags.T, gains.T, strict=True):
        rows = first + (length + (ahead - lag).clamp(max=-1)).clamp(min=0)
        lost = lost + gain * is_missing[rows, channel]
    return lost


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
