"""Attention across channels, along a sparse learned graph. docs/layer.md has the mathematics."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.ChannelGraph import choose_edges
from layers.NeighbourAttention import LN2, Neighbours, is_eager

# On a CPU the batch is worked through in pieces whose largest temporary has about this many
# elements. Larger ones miss the cache, and the allocator maps fresh pages for each.
PIECE_ELEMENTS = 1 << 20


class HierarchicalGraphMixer(nn.Module):
    """Each channel picks a few other channels, then attends to their patches.

    Maps `[B, C, N, D]` to the same shape. Training samples the neighbours; evaluation takes the
    strongest, without noise.

    Args:
        n_channel: C, the number of channels.
        dim: D, the width of a patch's embedding.
        k: neighbours per channel. At most C - 1 are used.
        tau_fw: temperature of the neighbours' weights.
        tau_bw: temperature at which those weights are differentiated.
        gate: learn, from a channel's own patches, how much it takes from its neighbours.
        logit_scale: the edge logits are `A` times this. Under Adam it multiplies their learning
            rate, with no need for a parameter group.
    """

    def __init__(
        self,
        n_channel: int,
        dim: int,
        k: int = 5,
        tau_fw: float = 0.3,
        tau_bw: float = 3.0,
        *,
        gate: bool = False,
        logit_scale: float = 1.0,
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
        if gate and dim < 4:
            raise ValueError(f"the gate is dim // 4 wide, so expected dim >= 4, got {dim}")
        self.n_channel, self.dim, self.k = n_channel, dim, min(k, n_channel - 1)
        self.tau_fw, self.tau_bw, self.gate, self.logit_scale = tau_fw, tau_bw, gate, logit_scale

        self._held: tuple[Tensor, Tensor] | None = None

        self.A = nn.Parameter(torch.zeros(n_channel, n_channel))  # [target, source]
        self.se = nn.Sequential(
            nn.Linear(dim, dim // 4, bias=False),
            nn.SiLU(),
            nn.Linear(dim // 4, 1, bias=False),
            nn.Sigmoid(),
        )
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(dim, dim) for _ in range(4)
        )
        self.norm = nn.LayerNorm(dim)

        # DistributedDataParallel waits for a gradient from every parameter that asks for one.
        self.se.requires_grad_(gate)
        self.k_proj.bias.requires_grad_(False)  # shifts all scores alike, so softmax ignores it
        if self.k == 0:
            self.requires_grad_(False)
            self.norm.requires_grad_(True)

    def forward(self, z: Tensor) -> Tensor:
        if z.ndim != 4 or z.shape[1] != self.n_channel or z.shape[3] != self.dim:
            raise ValueError(
                f"expected input of shape [B, C={self.n_channel}, N, D={self.dim}], "
                f"got {list(z.shape)}"
            )
        if self.k == 0:
            return self.norm(z).to(z.dtype)

        # q·(Wk z) = (Wkᵀ q)·z, so the neighbours' patches serve as keys as they are.
        key = self.k_proj.weight * (self.dim**-0.5 / LN2)
        query = key.T @ self.q_proj.weight, self.q_proj.bias @ key
        # What is heard is a mean of patches whose weights sum to one, so Wv can come after.
        value = self.out_proj.weight @ self.v_proj.weight, self.out_proj(self.v_proj.bias)
        neighbours = Neighbours(*self._edges(noisy=self.training), z.shape[0], query[0].dtype)

        def mix(z: Tensor) -> Tensor:
            message = F.linear(neighbours.attend(F.linear(z, *query), z), *value)  # [B, C, N, D]
            if self.gate:
                message = message * self.se(z.mean(2, keepdim=True))  # gate: [B, C, 1, 1]
            return self.norm(message.to(z.dtype).add_(z)).to(z.dtype)

        if (pieces := self._pieces(z)) <= 1:
            return mix(z)
        if torch.is_grad_enabled():
            return torch.cat([mix(piece) for piece in z.chunk(pieces)])
        mixed = z.new_empty(z.shape)  # each piece is copied while it is in the cache
        for piece, place in zip(z.chunk(pieces), mixed.chunk(pieces), strict=True):
            place.copy_(mix(piece))
        return mixed

    @torch.no_grad()
    def graph(self) -> tuple[Tensor, Tensor]:
        """The edges that evaluation uses: sources and weights, each `[C, K]`, strongest first."""
        return self._edges(noisy=False)

    @contextmanager
    def graph_held(self) -> Iterator[None]:
        """Within it, choose the edges of evaluation once. That takes a pass over all C² logits."""
        self._held = self.graph()
        try:
            yield
        finally:
            self._held = None

    def extra_repr(self) -> str:
        return f"n_channel={self.n_channel}, dim={self.dim}, k={self.k}, gate={self.gate}"

    def _edges(self, *, noisy: bool) -> tuple[Tensor, Tensor]:
        if self._held and not noisy:
            return self._held
        logits = self.A * self.logit_scale
        return choose_edges(logits, self.k, self.tau_fw, self.tau_bw, noisy=noisy)

    def _pieces(self, z: Tensor) -> int:
        if not (z.is_cpu and is_eager()):
            return 1
        B, C, N, D = z.shape  # a piece of under 2D patches would mostly move weights
        return min(math.ceil(B * C * N * self.k * max(N, D) / PIECE_ELEMENTS), B * C * N // (2 * D))
