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
        self.n_heads, self.head_dim = n_heads, dim // n_heads
        width = n_heads * self.head_dim
        self.qkv = nn.Linear(dim, 3 * width)
        self.out = nn.Linear(width, dim)
        self.dropout = Dropout(dropout, inplace=True)
        self.attention_dropout = Dropout(inner_dropout)
        self.feed_forward = nn.Sequential(
            nn.Linear(dim, hidden),
            nn.Sequential(activation(), Dropout(inner_dropout, inplace=activation is nn.GELU)),
            nn.Linear(hidden, dim),
        )
        self.attention_norm = nn.LayerNorm(dim)
        self.feed_forward_norm = nn.LayerNorm(dim)

    def forward(self, z: Tensor) -> Tensor:
        tokens = z.flatten(0, -2)  # [T, D], which spares each linear layer two reshapes
        tokens = self.attention_norm(tokens + self.dropout(self._attend(tokens, z.shape[-2])))
        tokens = self.feed_forward_norm(tokens + self.dropout(self.feed_forward(tokens)))
        return tokens.view(z.shape)

    def _attend(self, tokens: Tensor, N: int) -> Tensor:
        heads = self.qkv(tokens).view(-1, N, 3, self.n_heads, self.head_dim).unbind(2)
        q, k, v = (part.transpose(1, 2).flatten(0, 1) for part in heads)  # [T/N · heads, N, width]
        attention = (q.bmm(k.mT) * self.head_dim**-0.5).softmax(-1)  # [T/N · heads, N, N]
        mixed = self.attention_dropout(attention).bmm(v).view(-1, self.n_heads, N, self.head_dim)
        return self.out(mixed.transpose(1, 2).reshape(-1, self.out.in_features))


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
