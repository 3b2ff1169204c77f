"""What each edge of the graph is worth on the validation rows, and by how many steps it leads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from data_provider.dataset import Dataset
from data_provider.peers import Peers
from data_provider.windows import Batch
from exp.forecast.edges import Edges, mixers, neighbour_count
from exp.training.network import Network
from layers.ChannelGraph import ChannelGraph
from layers.LeadPath import LeadPath
from models.closed_form.correlations import delays

SAMPLED_SERIES, LEAST_WINDOWS, MOST_WINDOWS = 2048, 128, 1024  # windows times targets; windows
LAG_ROWS = 8192  # the last train rows


@torch.no_grad()
def measured_edges(network: Network, data: Dataset) -> Edges | None:
    """None unless the model has one graph, in layers of our own."""
    graphs = mixers(network)
    if not graphs or not all(isinstance(g, ChannelGraph) and g.A is graphs[0].A for g in graphs):
        return None
    T = len(network.schema.targets)
    sources, weights = (each[-T:].cpu() for each in graphs[0].graph())
    gains = _gains(network, data, sources)
    sources = sources - neighbour_count(network)  # those of a series are now below 0
    edges = Edges(sources, weights, _lags(network, data, sources.clamp(min=0)), gains)
    peers = network.peers
    return _by_series(edges, peers, graphs[0].n_channel) if peers and peers.leads else edges


def _gains(network: Network, data: Dataset, sources: Tensor) -> Tensor:
    """One forecast tries an edge of every target, so the cost does not grow with the edges."""
    (T, K), graph = sources.shape, mixers(network)[0]
    outside = graph.n_channel - len(network.schema.channels)  # neighbours and known inputs
    most = min(max(SAMPLED_SERIES // T, LEAST_WINDOWS), MOST_WINDOWS)
    windows = network.windows(data, network.origins(data, "val").sample(most))
    with_all, without = torch.zeros(T, 1).double(), torch.zeros(T, K).double()

    def errors(batch: Batch) -> Tensor:
        forecast, target, *_ = network.forecast(batch)
        return (forecast - target).square_().nansum((0, 1))[:, None].cpu().double()

    for batch in network.batches(windows, "Edges"):
        with_all += errors(batch)
        for source in sources[sources < outside].unique().tolist():
            without += errors(_blanked(batch, source, network)) * (sources == source)
        for rank in (sources >= outside).any(0).nonzero()[:, 0].tolist():
            with _without(network, sources[:, rank].to(network.device) - graph.n_channel):
                without[:, rank] += errors(batch)[:, 0] * (sources[:, rank] >= outside)
    return (without / with_all - 1).where(with_all > 0, 0).float()


@contextmanager
def _without(network: Network, sources: Tensor) -> Iterator[None]:
    with ExitStack() as stack:
        for module in network.model.modules():
            if isinstance(module, ChannelGraph | LeadPath):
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


def _by_series(edges: Edges, peers: Peers, n_channel: int) -> Edges:
    """A row for each series, which follow the inputs as nodes. They share weights and gains."""
    assert peers.leads and edges.lags is not None and edges.gains is not None
    neighbours, ranks = torch.tensor(peers.neighbours), edges.sources[0]
    first = n_channel - neighbours.shape[1]
    is_series, ranks = ranks < 0, ranks.clamp(max=-1)
    theirs = (neighbours + first).where(neighbours >= 0, -1)[:, ranks]
    lags = peers.leads["lags"][peers.numbers][:, ranks].where(is_series, edges.lags)
    sources = theirs.where(is_series, edges.sources)
    return Edges(sources, edges.weights.expand_as(sources), lags, edges.gains.expand_as(sources))
