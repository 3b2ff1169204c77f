"""Attention across channels, along a sparse learned graph. docs/layer.md has the mathematics."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.ChannelGraph import ChannelGraph
from layers.NeighbourAttention import LN2, Neighbours, is_eager

# On a CPU the batch is worked through in pieces whose largest temporary has about this many
# elements. Larger ones miss the cache, and the allocator maps fresh pages for each.
PIECE_ELEMENTS = 1 << 20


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
        super().__init__(n_channel, dim, k, tau_fw, tau_bw, logit_scale)
        if gate and dim < 4:
            raise ValueError(f"the gate is dim // 4 wide, so expected dim >= 4, got {dim}")
        self.gate = gate
        self.se = nn.Sequential(
            nn.Linear(dim, dim // 4, bias=False),
            nn.SiLU(),
            nn.Linear(dim // 4, 1, bias=False),
            nn.Sigmoid(),
        )
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(dim, dim) for _ in range(4)
        )

        # DistributedDataParallel waits for a gradient from every parameter that asks for one.
        self.se.requires_grad_(gate)
        self.k_proj.bias.requires_grad_(False)  # shifts all scores alike, so softmax ignores it
        self._end_with_norm()

    def _mix(self, z: Tensor) -> Tensor:
        # q·(Wk z) = (Wkᵀ q)·z, so the neighbours' patches serve as keys as they are.
        key = self.k_proj.weight * (self.dim**-0.5 / LN2)
        query = key.T @ self.q_proj.weight, self.q_proj.bias @ key
        # What is heard is a mean of patches whose weights sum to one, so Wv can come after.
        value = self.out_proj.weight @ self.v_proj.weight, self.out_proj(self.v_proj.bias)
        neighbours = Neighbours(*self.edges(), z.shape[0], query[0].dtype)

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

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, gate={self.gate}"

    def _pieces(self, z: Tensor) -> int:
        if not (z.is_cpu and is_eager()):
            return 1
        B, C, N, D = z.shape  # a piece of under 2D patches would mostly move weights
        return min(math.ceil(B * C * N * self.k * max(N, D) / PIECE_ELEMENTS), B * C * N // (2 * D))
