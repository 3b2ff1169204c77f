"""Which channels a channel listens to: a differentiable top-k of learned edge logits."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# From the edges' sources and their columns in the logits, each `[T, K]`, to `[B, T, K, N, D]`
EdgePatches = Callable[[Tensor, Tensor], Tensor]


class ChannelGraph(nn.Module):
    """What the mixers share: the logits `A`, the edges chosen from them, and the input's shape."""

    def __init__(
        self,
        n_channel: int,
        dim: int,
        k: int,
        tau_fw: float,
        tau_bw: float,
        logit_scale: float,
        n_target: int | None = None,
        n_candidate: int | None = None,
    ) -> None:
        super().__init__()
        positive = {
            "n_channel": n_channel,
            "dim": dim,
            "tau_fw": tau_fw,
            "tau_bw": tau_bw,
            "logit_scale": logit_scale,
        }
        for name, value in positive.items():
            if not value > 0:
                raise ValueError(f"expected {name} > 0, got {value}")
        if k < 0:
            raise ValueError(f"expected k >= 0, got {k}")
        self.n_target = n_channel if n_target is None else n_target
        if not 0 < self.n_target <= n_channel:
            raise ValueError(f"expected n_target from 1 to {n_channel}, got {n_target}")
        self.n_channel, self.dim, self.k = n_channel, dim, min(k, n_channel - 1)
        self.tau_fw, self.tau_bw, self.logit_scale = tau_fw, tau_bw, logit_scale
        self.candidates: Tensor | None  # [target, M]: the source of each logit
        self.register_buffer("candidates", None)
        if n_candidate is not None and n_candidate < n_channel - 1:
            if n_candidate < self.k:
                raise ValueError(f"expected n_candidate >= k = {self.k}, got {n_candidate}")
            self.candidates = (self._own() + torch.arange(1, n_candidate + 1)) % n_channel
        width = n_channel if self.candidates is None else self.candidates.shape[1]
        self.A = nn.Parameter(torch.zeros(self.n_target, width))  # [target, source]
        self._held: tuple[Tensor, Tensor] | None = None
        self._muted: tuple[Tensor, Tensor] | None = None

    def edges(self) -> tuple[Tensor, Tensor]:
        """Sources and weights, each `[C, K]`. Training draws them anew at each call."""
        if self._held and not self.training:
            return self._held
        return self._choose(noisy=self.training)

    def heard(self) -> tuple[Tensor, Tensor, Tensor]:
        """For a path beside the mixer: sources, their columns, and weights that are 0 if muted."""
        sources, weights = self.edges()
        weights = weights * (sources != self._muted[0]) if self._muted else weights
        return sources, self._columns(sources), weights

    @torch.no_grad()
    def graph(self) -> tuple[Tensor, Tensor]:
        """The edges that evaluation uses: sources and weights, each `[C, K]`, strongest first."""
        return self._held or self._choose(noisy=False)

    @contextmanager
    def graph_held(self) -> Iterator[None]:
        """Within it, choose the edges of evaluation once. That takes a pass over all logits."""
        self._held = self.graph()
        try:
            yield
        finally:
            self._held = None

    @contextmanager
    def without(self, muted: Tensor, usual: Tensor) -> Iterator[None]:
        """Within it, each of the last `len(muted)` targets hears nothing new from that source.

        Sources are counted from the end, so -1 is the last channel. Its `usual` patches, from
        `[C, N, D]`, stand in for it, since a model counts on the mean of even a useless edge.
        """
        self._muted = F.pad(muted, (self.n_target - len(muted), 0))[:, None] + self.n_channel, usual
        try:
            yield
        finally:
            self._muted = None

    @torch.no_grad()
    def start_from(self, logits: Tensor, known: Sequence[tuple[int, int, float]] = ()) -> None:
        """Set the logits, in the shape of `A`, and above them the `known` edges.

        Those are (target, source, weight), and evaluation then weighs them in that proportion.
        An edge from a source that is no candidate is left out.
        """
        if known and self.candidates is not None:
            lists = self.candidates.tolist()
            known = [(i, lists[i].index(j), weight) for i, j, weight in known if j in lists[i]]
        if known:
            logs = [(i, j, self.tau_fw * math.log(weight)) for i, j, weight in known]
            targets, sources, given = map(torch.tensor, zip(*logs, strict=True))
            least = torch.zeros(len(logits)).scatter_reduce(
                0, targets, given, "amin", include_self=False
            )
            # Clear of the noise, and with little weight left for the edges that fill up the k.
            floor = logits.amax(1) + 5 + 3 * self.tau_fw
            logits = logits.index_put((targets, sources), given + (floor - least)[targets])
        self.A.copy_(logits).div_(self.logit_scale)

    def forward(self, z: Tensor, edge_patches: EdgePatches | None = None) -> Tensor:
        """`edge_patches` gives what is added to the sources' patches, for each edge on its own."""
        if z.ndim != 4 or z.shape[1] != self.n_channel or z.shape[3] != self.dim:
            raise ValueError(
                f"expected input of shape [B, C={self.n_channel}, N, D={self.dim}], "
                f"got {list(z.shape)}"
            )
        if self._muted:
            edge_patches = partial(_muting, z, *self._muted, edge_patches)
        return self._mix(z, edge_patches) if self.k else self.norm(self._targets(z)).to(z.dtype)

    def extra_repr(self) -> str:
        return f"n_channel={self.n_channel}, dim={self.dim}, k={self.k}"

    def _end_with_norm(self) -> None:
        """The last step of a mixer's `__init__`. With no neighbour, the norm alone is trained."""
        if self.k == 0:
            self.requires_grad_(False)
        self.norm = nn.LayerNorm(self.dim)

    def _own(self, device: torch.device | None = None) -> Tensor:
        """`[T, 1]`: each target's place among the channels."""
        return torch.arange(self.n_channel, device=device)[-self.n_target :, None]

    def _columns(self, sources: Tensor) -> Tensor:
        """Of `A`, for these sources `[T, K]`."""
        if self.candidates is None:
            return sources
        return (self.candidates[:, None] == sources[..., None]).int().argmax(2)

    def _targets(self, z: Tensor) -> Tensor:
        return z if self.n_target == self.n_channel else z[:, -self.n_target :]

    def _mix(self, z: Tensor, edge_patches: EdgePatches | None) -> Tensor:
        raise NotImplementedError

    def _choose(self, *, noisy: bool) -> tuple[Tensor, Tensor]:
        """The weights are a softmax at `tau_fw` that has the gradient of a softmax at `tau_bw`."""
        logits = self.A * self.logit_scale
        if noisy:  # Gumbel noise turns the top k into a sample without replacement
            logits = logits - torch.empty_like(logits).exponential_().log_()
        if self.candidates is None:
            logits.diagonal(self.n_channel - self.n_target).fill_(-math.inf)
        scores, sources = logits.topk(self.k)  # [C, K]
        sources = sources if self.candidates is None else self.candidates.gather(1, sources)
        sharp = (scores.detach() / self.tau_fw).softmax(-1)
        soft = (scores / self.tau_bw).softmax(-1)
        return sources, sharp + (soft - soft.detach())


def _muting(
    z: Tensor,
    muted: Tensor,
    usual: Tensor,
    others: EdgePatches | None,
    sources: Tensor,
    columns: Tensor,
) -> Tensor:
    """As `EdgePatches`: what turns the patches of each target's `muted` source into usual ones."""
    added = (
        others(sources, columns) if others else z.new_zeros(len(z), *sources.shape, *z.shape[2:])
    )
    targets, ranks = (sources == muted).nonzero().T
    added[:, targets, ranks] = (usual - z)[:, sources[targets, ranks]]
    return added
