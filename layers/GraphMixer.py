"""Attention across channels, along a sparse learned graph. docs/layer.md has the mathematics."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.ChannelGraph import ChannelGraph, EdgePatches
from layers.NeighbourAttention import LN2, Neighbours, is_eager

# On a CPU the batch is worked through in pieces whose largest temporary has about this many
# elements. Larger ones miss the cache, and the allocator maps fresh pages for each.
PIECE_ELEMENTS = 1 << 20
ALIGNED = 4.0  # the bias at lag 0, at first: 55 times the weight of another patch


class HierarchicalGraphMixer(ChannelGraph):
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
        heads: attention heads, each `dim // heads` wide.
        max_lag: learn a bias of the attention for each edge and lag, in patches. Lags beyond
            `max_lag`, to either side, share the bias of that lag. It starts out favouring lag 0.
        n_target: only the last so many channels listen, and only they are returned.
        n_candidate: learn logits for only so many sources of each target, which `candidates` lists.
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
        heads: int = 1,
        max_lag: int | None = None,
        n_target: int | None = None,
        n_candidate: int | None = None,
    ) -> None:
        super().__init__(n_channel, dim, k, tau_fw, tau_bw, logit_scale, n_target, n_candidate)
        if heads < 1 or dim % heads:
            raise ValueError(f"expected a number of heads that divides dim {dim}, got {heads}")
        if max_lag is not None and max_lag < 0:
            raise ValueError(f"expected max_lag >= 0, got {max_lag}")
        if gate and dim < 4:
            raise ValueError(f"the gate is dim // 4 wide, so expected dim >= 4, got {dim}")
        self.gate, self.heads, self.max_lag = gate, heads, max_lag
        self.se = nn.Sequential(
            nn.Linear(dim, dim // 4, bias=False),
            nn.SiLU(),
            nn.Linear(dim // 4, 1, bias=False),
            nn.Sigmoid(),
        )
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(dim, dim) for _ in range(4)
        )
        if max_lag is not None:
            lags = torch.arange(-max_lag, max_lag + 1)
            self.edge_bias = nn.Parameter(torch.zeros(*self.A.shape, len(lags)))
            self.head_bias = nn.Parameter(ALIGNED * (lags == 0).repeat(heads, 1) / logit_scale)

        # DistributedDataParallel waits for a gradient from every parameter that asks for one.
        self.se.requires_grad_(gate)
        self.k_proj.bias.requires_grad_(False)  # shifts all scores alike, so softmax ignores it
        self._end_with_norm()

    def _mix(self, z: Tensor, edge_patches: EdgePatches | None) -> Tensor:
        (B, C, N, D), heads = z.shape, self.heads
        # q·(Wk z) = (Wkᵀ q)·z, so the neighbours' patches serve every head as keys as they are.
        key = self.k_proj.weight.view(heads, -1, D).mT * ((D // heads) ** -0.5 / LN2)
        query = (
            (key @ self.q_proj.weight.view(heads, -1, D)).flatten(0, 1),  # [heads·D, D]
            (key @ self.q_proj.bias.view(heads, -1, 1)).flatten(),
        )
        # What is heard is a mean of patches whose weights sum to one, so Wv can come after.
        out = self.out_proj.weight.view(D, heads, -1).transpose(0, 1)
        value = (
            (out @ self.v_proj.weight.view(heads, -1, D)).transpose(0, 1).flatten(1),
            self.out_proj(self.v_proj.bias),
        )
        sources, weights = self.edges()
        neighbours = Neighbours(sources, weights, self._bias(sources, N), (B, C), query[0].dtype)

        added = edge_patches(sources, self._columns(sources)) if edge_patches else None

        def mix(z: Tensor, added: Tensor | None) -> Tensor:
            own = self._targets(z)  # [B, T, N, D]
            message = F.linear(neighbours.attend(F.linear(own, *query), z, added), *value)
            if self.gate:
                message = message * self.se(own.mean(2, keepdim=True))  # gate: [B, T, 1, 1]
            return self.norm(message.to(z.dtype).add_(own)).to(z.dtype)

        if (pieces := self._pieces(z)) <= 1:
            return mix(z, added)
        parts = z.chunk(pieces)
        inputs = zip(
            parts, [None] * len(parts) if added is None else added.chunk(pieces), strict=True
        )
        if torch.is_grad_enabled():
            return torch.cat([mix(*piece) for piece in inputs])
        mixed = z.new_empty(B, self.n_target, N, D)  # each piece is copied while in the cache
        for piece, place in zip(inputs, mixed.chunk(pieces), strict=True):
            place.copy_(mix(*piece))
        return mixed

    def _bias(self, sources: Tensor, N: int) -> Tensor | None:
        """`[T, N·heads, K, N]`, in bits. At lag 1, a patch hears the one before its own time."""
        if self.max_lag is None:
            return None
        place = torch.arange(N, device=sources.device)
        lags = (place[:, None] - place).clamp(-self.max_lag, self.max_lag) + self.max_lag
        width = self.head_bias.shape[1]
        columns = self._columns(sources)[..., None].expand(-1, -1, width)
        edges = self.edge_bias.gather(1, columns)  # [T, K, lags]
        by_lag = (edges[:, None] + self.head_bias[:, None]) * (self.logit_scale / LN2)
        is_at = (lags[..., None] == torch.arange(width, device=lags.device)).to(by_lag.dtype)
        return torch.einsum("thkl,nml->tnhkm", by_lag, is_at).flatten(1, 2)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, gate={self.gate}"

    def _pieces(self, z: Tensor) -> int:
        if not (z.is_cpu and is_eager()):
            return 1
        B, _, N, D = z.shape
        patches = B * self.n_target * N  # a piece of under 2D of them would mostly move weights
        elements = patches * self.k * max(N * self.heads, D)
        return min(math.ceil(elements / PIECE_ELEMENTS), patches // (2 * D))
