"""The quantile form's channels that are heard, and not forecast."""

import torch
from torch import Tensor, nn

from models.graph_patch_tst.views import Views, by_time, patched


class Sources(nn.Module):
    """Embeds the patches of neighbours, known inputs and past inputs, in that order.

    Each known input has an embedding of its own.
    """

    def __init__(
        self, n_neighbour: int, n_known: int, n_past: int, patch_len: int, dim: int
    ) -> None:
        super().__init__()
        self.patch_len, size = patch_len, 2 * patch_len
        self.known = nn.Parameter(torch.randn(n_known, size, dim) / size**0.5, bool(n_known))
        self.other = nn.Linear(size, dim).requires_grad_(bool(n_neighbour + n_past))
        self.channel = nn.Parameter(0.3 * torch.randn(n_neighbour + n_known + n_past, 1, dim))
        self.network = nn.Sequential(nn.GELU(), nn.Linear(dim, dim))

    def forward(
        self,
        views: Views,
        neighbours: Tensor | None,
        known: Tensor | None,
        past: tuple[Tensor, Tensor],
        usual_change: Tensor,
    ) -> Tensor:
        """`[B, channels, N, D]`.

        `neighbours`, and the `past` inputs' values and mask, are `[B, steps, channels]`. `known`
        has the lines of its `View`. `usual_change` is of the past inputs and then the targets.
        """
        (B, _, n_past), parts = past[0].shape, []

        def embedded(rows: Tensor, seen: Tensor, usual: Tensor) -> Tensor:
            usual = usual.expand(B, rows.shape[2]).flatten()
            lines = views.source(by_time(rows), by_time(seen.float()), usual)
            return self.other(patched(lines, B, self.patch_len))

        if neighbours is not None:
            is_there = ~neighbours.isnan()
            parts.append(embedded(neighbours.where(is_there, 0), is_there, usual_change[-1:]))
        if known is not None:
            parts.append(
                torch.einsum("bcnp,cpd->bcnd", patched(known, B, self.patch_len), self.known)
            )
        if n_past:
            parts.append(embedded(*past, usual_change[:n_past]))
        z = torch.cat(parts, dim=1).add_(self.channel)
        return self.network(z).add_(z)
