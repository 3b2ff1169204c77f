"""What each edge of the graph is worth on the validation rows, and by how many steps it leads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from data_provider.dataset import Dataset
from data_provider.origins import Origins
from data_provider.windows import Batch, Windows
from exp.forecast.edges import Edges, learned_edges, mixers, neighbour_count
from exp.training.network import Network
from layers.ChannelGraph import ChannelGraph
from layers.LeadPath import LeadPath
from models.closed_form.correlations import delays

SAMPLED_SERIES, LEAST_WINDOWS, MOST_WINDOWS = 2048, 128, 1024  # windows times targets; windows
PER_SERIES, MOST_OF_SERIES = 32, 8192  # windows, where series have neighbours: of each; of all
OVERLAP = 4  # windows that score one row. More would tell little that is new.
LAG_ROWS = 8192  # the last train rows


@torch.no_grad()
def measured_edges(network: Network, data: Dataset) -> Edges | None:
    """None unless the model has one graph, in layers of our own."""
    graphs = mixers(network)
    if not graphs or not all(isinstance(g, ChannelGraph) and g.A is graphs[0].A for g in graphs):
        return None
    sources = graphs[0].graph()[0][-len(network.schema.targets) :].cpu()
    edges, places = learned_edges(network, graphs[0]), sources - neighbour_count(network)
    lags = _lags(network, data, places.clamp(min=0))
    if (peers := network.peers) and peers.leads:  # each series has found its neighbours' lags
        lags = peers.leads["lags"][peers.numbers][:, places[0].clamp(max=-1)].where(
            places < 0, lags
        )
    return edges._replace(lags=lags, gains=_gains(network, data, graphs[0], sources))


def _gains(network: Network, data: Dataset, graph: ChannelGraph, sources: Tensor) -> Tensor:
    """One forecast tries an edge of every target, so the cost does not grow with the edges."""
    T, K = sources.shape
    outside = graph.n_channel - len(network.schema.channels)  # neighbours and known inputs
    S = len(data.panel.series) if neighbour_count(network) else 1
    most = min(max(SAMPLED_SERIES // T, LEAST_WINDOWS), MOST_WINDOWS)
    most = max(most, min(PER_SERIES * S, MOST_OF_SERIES))
    origins = Origins.of(data, "val", network.config.least_history, network.config.pred_len)
    most = min(most, max(OVERLAP * len(origins) // network.config.pred_len, OVERLAP**2))
    windows = network.windows(data, origins := origins.sample(most))

    def errors(batch: Batch) -> Tensor:
        forecast, target, *_ = network.forecast(batch)
        return (forecast - target).square_().nansum(1)[..., None].cpu().double()  # [B, T, 1]

    usual = _usual_patches(network, windows)
    sums, done = torch.zeros(S, T, 1 + K).double(), 0  # with all edges, and then without each
    for batch in network.batches(windows, "Edges"):
        own = errors(batch).repeat(1, 1, 1 + K)
        for source in sources[sources < outside].unique().tolist():
            blank = errors(_blanked(batch, source, network))
            own[..., 1:] = blank.where(sources == source, own[..., 1:])
        for rank in (sources >= outside).any(0).nonzero()[:, 0].tolist():
            with _without(network, sources[:, rank].to(network.device) - graph.n_channel, usual):
                muted = errors(batch)[..., 0]
            own[..., 1 + rank] = muted.where(sources[:, rank] >= outside, own[..., 1 + rank])
        series = origins.series[done : (done := done + len(own))]
        sums.index_add_(0, torch.tensor(series % S), own)
    with_all, without = sums.flatten(0, 1).split([1, K], dim=1)
    return (without / with_all - 1).where(with_all > 0, 0).float()


def _usual_patches(network: Network, windows: Windows) -> dict[ChannelGraph, Tensor]:
    """`[C, N, D]` for each mixer: its mean input."""
    network.window_elements(windows)  # whose forecast must not be counted
    means: dict[Any, Any] = dict.fromkeys(mixers(network), 0)

    def note(mixer: nn.Module, inputs: tuple[Any, ...]) -> None:
        means[mixer] += inputs[0].sum(0) / len(windows)

    with ExitStack() as hooks:
        for mixer in means:
            hooks.enter_context(mixer.register_forward_pre_hook(note))
        for batch in network.batches(windows, "Edges"):
            network.forecast(batch)
    return means


@contextmanager
def _without(
    network: Network, sources: Tensor, usual: dict[ChannelGraph, Tensor]
) -> Iterator[None]:
    with ExitStack() as stack:
        for mixer, patches in usual.items():
            stack.enter_context(mixer.without(sources, patches))
        for module in network.model.modules():
            if isinstance(module, LeadPath):
                stack.enter_context(module.without(sources))
        yield


def _blanked(batch: Batch, source: int, network: Network) -> Batch:
    """These inputs reach a forecast past the mixer too, so they are taken out of the batch."""
    column = source - neighbour_count(network)
    if column < 0:
        assert batch.neighbours is not None
        neighbours = batch.neighbours.clone()
        neighbours[..., source] = torch.nan
        return batch._replace(neighbours=neighbours)
    assert batch.known is not None
    known, schema = batch.known.clone(), network.schema
    is_text = schema.levels(schema.known)[column]  # whose most frequent category is 0
    known[..., column] = 0 if is_text else known[..., column].nanmean(1, keepdim=True)
    return batch._replace(known=known)


def _lags(network: Network, data: Dataset, sources: Tensor) -> Tensor:
    train = replace(data, panel=data.panel.cut(0, data.cutoffs[0]))
    parts = [train.known] * bool(network.probabilities) + [train.scaled()]
    rows = torch.cat([torch.from_numpy(part[-LAG_ROWS:]) for part in parts], dim=1)
    return delays(rows, sources, network.shape.seq_len)
