"""Attention along time, within each channel."""

from torch import Tensor, nn

from layers.Dropout import Dropout


class TimeAttention(nn.Module):
    """A post-norm transformer layer over the patches of `[B, C, N, D]`. Channels do not meet."""

    def __init__(self, dim: int, n_heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        if dim % n_heads:
            raise ValueError(f"n_heads {n_heads} must divide d_model {dim}. Change one of them.")
        self.n_heads = n_heads
        self.qkv = nn.Linear(dim, 3 * dim)
        self.out = nn.Linear(dim, dim)
        self.feed_forward = nn.Sequential(nn.Linear(dim, hidden), nn.GELU(), nn.Linear(hidden, dim))
        self.attention_norm = nn.LayerNorm(dim)
        self.feed_forward_norm = nn.LayerNorm(dim)
        self.dropout = Dropout(dropout)

    def forward(self, z: Tensor) -> Tensor:
        z = self.attention_norm(z + self.dropout(self._attend(z)))
        return self.feed_forward_norm(z + self.dropout(self.feed_forward(z)))

    def _attend(self, z: Tensor) -> Tensor:
        q, k, v = (
            part.unflatten(-1, (self.n_heads, -1)).transpose(2, 3)  # [B, C, heads, N, D / heads]
            for part in self.qkv(z).chunk(3, dim=-1)
        )
        attention = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1)  # [B, C, heads, N, N]
        return self.out((attention @ v).transpose(2, 3).flatten(-2))  # [B, C, N, D]
