"""Self-attention, then a feed-forward network, each added to its input and normalised."""

from typing import Any

from torch import Tensor, nn

from layers.Dropout import Dropout


class TransformerLayer(nn.Module):
    """A post-norm layer over the N tokens of `[..., N, D]`. The leading axes do not meet.

    `inner_dropout` acts on the attention weights and within the feed-forward network.
    """

    def __init__(
        self,
        dim: int,
        n_heads: int,
        hidden: int,
        dropout: float,
        inner_dropout: float = 0.0,
        activation: type[nn.Module] = nn.GELU,
    ) -> None:
        super().__init__()
        if n_heads > dim:
            raise ValueError(f"n_heads {n_heads} is more than d_model {dim}. Use fewer heads.")
        self.n_heads = n_heads
        width = dim // n_heads * n_heads
        self.qkv = nn.Linear(dim, 3 * width)
        self.out = nn.Linear(width, dim)
        self.dropout, self.inner_dropout = Dropout(dropout), Dropout(inner_dropout)
        self.feed_forward = nn.Sequential(
            nn.Linear(dim, hidden),
            nn.Sequential(activation(), self.inner_dropout),
            nn.Linear(hidden, dim),
        )
        self.attention_norm = nn.LayerNorm(dim)
        self.feed_forward_norm = nn.LayerNorm(dim)

    def forward(self, z: Tensor) -> Tensor:
        z = self.attention_norm(z + self.dropout(self._attend(z)))
        return self.feed_forward_norm(z + self.dropout(self.feed_forward(z)))

    def _attend(self, z: Tensor) -> Tensor:
        q, k, v = (
            part.unflatten(-1, (self.n_heads, -1)).transpose(-3, -2)  # [..., heads, N, D / heads]
            for part in self.qkv(z).chunk(3, dim=-1)
        )
        attention = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1)  # [..., heads, N, N]
        mixed = self.inner_dropout(attention) @ v
        return self.out(mixed.transpose(-3, -2).flatten(-2))  # [..., N, D]


def encoder(configs: Any) -> nn.Sequential:
    """The stack of layers that TSlib's flags describe. Any activation but relu means GELU."""
    activation = nn.ReLU if configs.activation == "relu" else nn.GELU
    shape = (configs.d_model, configs.n_heads, configs.d_ff)
    return nn.Sequential(
        *(
            TransformerLayer(*shape, configs.dropout, configs.dropout, activation)
            for _ in range(configs.e_layers)
        )
    )
