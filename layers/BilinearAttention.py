"""Low-rank bilinear attention (Kim, Jun and Zhang, 2018). docs/layer.md has the mathematics.

`v` has M items and `q` has L. Both parts are two batched products, so no tensor has an entry for
each pair of items and each feature.
"""

import torch
from torch import Tensor, nn


class BilinearAttention(nn.Module):
    """An attention map over pairs of items, and a pooling of those pairs. They share no weights.

    Args:
        v_dim: the width of an item of `v`.
        q_dim: the width of an item of `q`.
        h_dim: the width of the pooled vector.
        glimpses: G, the number of maps.
        rank: both parts work at `rank` times `h_dim` features.
    """

    def __init__(self, v_dim: int, q_dim: int, h_dim: int, glimpses: int = 8, rank: int = 3):
        super().__init__()
        sizes = {"v_dim": v_dim, "q_dim": q_dim, "h_dim": h_dim, "glimpses": glimpses, "rank": rank}
        for name, size in sizes.items():
            if size < 1:
                raise ValueError(f"expected {name} >= 1, got {size}")
        self.map = BilinearMap(v_dim, q_dim, rank * h_dim, glimpses)
        self.pooling = BilinearPooling(v_dim, q_dim, h_dim, rank)

    def forward(self, v: Tensor, q: Tensor) -> Tensor:
        """The logits `[B, G, M, L]` of `v` `[B, M, v_dim]` and `q` `[B, L, q_dim]`."""
        self._check(v, q)
        return self.map(self.map.v_net(v), self.map.q_net(q))

    def forward_with_weights(self, v: Tensor, q: Tensor, w: Tensor) -> Tensor:
        """Pool to `[B, h_dim]` with `w` `[B, M, L]`, or to `[B, G, h_dim]` with `[B, G, M, L]`."""
        self._check(v, q)
        B, M, L = *v.shape[:2], q.shape[1]
        if w.ndim not in (3, 4) or (len(w), *w.shape[-2:]) != (B, M, L):
            raise ValueError(
                f"expected weights of shape [B={B}, M={M}, L={L}] or [B, G, M, L], "
                f"got {list(w.shape)}"
            )
        v, q = self.pooling.v_net(v), self.pooling.q_net(q)
        return self.pooling(v, q, w) if w.ndim == 4 else self.pooling(v, q, w[:, None])[:, 0]

    def _check(self, v: Tensor, q: Tensor) -> None:
        v_dim, q_dim = self.map.v_net.in_features, self.map.q_net.in_features
        if (v.shape[2:], q.shape[2:], v.shape[:1]) != ((v_dim,), (q_dim,), q.shape[:1]):
            raise ValueError(
                f"expected v of shape [B, M, {v_dim}] and q of shape [B, L, {q_dim}], "
                f"got {list(v.shape)} and {list(q.shape)}"
            )


class BilinearMap(nn.Module):
    """It takes items that `v_net` and `q_net` have projected, so that a caller can reuse them."""

    def __init__(self, v_dim: int, q_dim: int, width: int, glimpses: int) -> None:
        super().__init__()
        self.v_net, self.q_net = nn.Linear(v_dim, width), nn.Linear(q_dim, width)
        self.h_mat = nn.Parameter(torch.randn(1, glimpses, 1, width) * width**-0.5)
        self.h_bias = nn.Parameter(torch.zeros(1, glimpses, 1, 1))

    def forward(self, v: Tensor, q: Tensor) -> Tensor:
        swap = v.shape[1] < q.shape[1]  # the shorter side is the one to copy for each glimpse
        short, long = (v, q) if swap else (q, v)
        scaled = short[:, None] * self.h_mat  # [B, G, short, width]
        logits = scaled.flatten(1, 2).bmm(long.mT).unflatten(1, scaled.shape[1:3]) + self.h_bias
        return logits if swap else logits.mT  # [B, G, M, L]


class BilinearPooling(nn.Module):
    """Like the map, it takes projected items."""

    def __init__(self, v_dim: int, q_dim: int, h_dim: int, rank: int) -> None:
        super().__init__()
        self.v_net, self.q_net = nn.Linear(v_dim, rank * h_dim), nn.Linear(q_dim, rank * h_dim)
        self.rank = rank

    def forward(self, v: Tensor, q: Tensor, w: Tensor) -> Tensor:
        short, long, w = (v, q, w) if v.shape[1] < q.shape[1] else (q, v, w.mT)
        heard = w.flatten(1, 2).bmm(long).unflatten(1, w.shape[1:3])  # [B, G, short, width]
        pooled = (heard * short[:, None]).sum(2)  # [B, G, width]
        return pooled.unflatten(2, (-1, self.rank)).sum(3)  # [B, G, h_dim]
