"""A channel that repeats another one later is forecast from it, shifted by the lag.

Attention between patches has to learn each pair's lag and sign, which takes long with many pairs.
The shift follows LIFT (Zhao and Shen, 2024).
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.ChannelGraph import ChannelGraph
from layers.Shift import shifted


class LeadPath(nn.Module):
    """It acts along the graph: as much as the edge from the leader weighs, and not without it."""

    def __init__(self, n_channel: int) -> None:
        super().__init__()
        self.source = nn.Buffer(torch.zeros(n_channel, dtype=torch.long))
        self.lag = nn.Buffer(torch.ones(n_channel, dtype=torch.long))
        self.gain = nn.Buffer(torch.zeros(n_channel))
        self.trust: Tensor = nn.Buffer(torch.zeros(n_channel))
        self.is_used = False  # most data has no follower, and then the path costs nothing
        self.register_load_state_dict_post_hook(_note_use)  # type: ignore[no-untyped-call]

    def forward(self, x: Tensor, y: Tensor, graph: ChannelGraph) -> Tensor:
        """Move the forecasts `[B, C, H]` of windows `[B, C, L]` towards the shifted leaders."""
        if not self.is_used:
            return y
        sources, weights = graph.edges()
        weight = (weights * (sources == self.source[:, None])).sum(1) * self.trust  # [C]
        return y + weight[:, None] * (self.shifted(x, y.detach()) - y)

    @contextmanager
    def without(self, muted: Tensor) -> Iterator[None]:
        """As `ChannelGraph.without`."""
        trust, C = self.trust, len(self.trust)
        self.trust = trust * (self.source - C != F.pad(muted, (C - len(muted), 0)))
        try:
            yield
        finally:
            self.trust = trust

    def shifted(self, x: Tensor, y: Tensor) -> Tensor:
        """`[B, C, H]`: each leader, `lag` steps late. Past the window, its forecast stands in."""
        L, H = x.shape[2], y.shape[2]
        leaders = self.source[:, None], self.lag[:, None], self.gain[:, None]
        steps = torch.arange(L, L + H, device=x.device)
        return shifted(torch.cat([x, y], dim=2), L, *leaders, steps)[:, :, 0]


def _note_use(path: LeadPath, *_: object) -> None:
    path.is_used = bool(path.trust.any())
