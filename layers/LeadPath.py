"""A channel that repeats another one later is forecast from it, shifted by the lag.

Attention between patches has to learn each pair's lag and sign, which takes long with many pairs.
The shift follows LIFT (Zhao and Shen, 2024).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from layers.ChannelGraph import ChannelGraph
from layers.Evidence import Leaders

LEAST_GAIN = 0.1  # of a channel's squared error. Leads that are always trusted did harm on ETT.
SAMPLED_WINDOWS = 128
PIECE_ELEMENTS = 1 << 22  # all those windows at once would take gigabytes on wide data

Sample = tuple[Tensor, Tensor, Tensor]  # windows, their forecasts and their targets


class LeadPath(nn.Module):
    """It acts along the graph: as much as the edge from the leader weighs, and not without it."""

    def __init__(self, n_channel: int) -> None:
        super().__init__()
        self.source = nn.Buffer(torch.zeros(n_channel, dtype=torch.long))
        self.lag = nn.Buffer(torch.ones(n_channel, dtype=torch.long))
        self.gain = nn.Buffer(torch.zeros(n_channel))
        self.trust = nn.Buffer(torch.zeros(n_channel))
        self.is_used = False  # most data has no follower, and then the path costs nothing
        self.register_load_state_dict_post_hook(_note_use)  # type: ignore[no-untyped-call]

    def forward(self, x: Tensor, y: Tensor, graph: ChannelGraph) -> Tensor:
        """Move the forecasts `[B, C, H]` of windows `[B, C, L]` towards the shifted leaders."""
        if not self.is_used:
            return y
        sources, weights = graph.edges()
        weight = (weights * (sources == self.source[:, None])).sum(1) * self.trust  # [C]
        return y + weight[:, None] * (self._shifted(x, y.detach()) - y)

    def fit(self, leaders: Leaders, samples: Sequence[Iterable[Sample]]) -> None:
        """Trust a leader as far as the first sample bears out, if that helps on every sample."""
        for buffer, found in zip((self.source, self.lag, self.gain), leaders, strict=True):
            buffer.copy_(found)
        sums = [torch.stack([self._products(*piece) for piece in each]).sum(0) for each in samples]
        said, both, _ = sums[0]
        trust = (both / said.clamp(min=1e-12)).clamp(0, 1)
        for said, both, missed in sums:
            trust = trust * (trust * (2 * both - trust * said) > LEAST_GAIN * missed)
        self.trust.copy_(trust)
        _note_use(self)

    def _products(self, *windows: Tensor) -> Tensor:
        """`[3, C]`: of what the leader says beyond the forecast, and what the forecast misses."""
        x, y, target = (part.to(self.trust.device) for part in windows)
        said, missed = self._shifted(x, y) - y, target - y
        pairs = (said, said), (said, missed), (missed, missed)
        return torch.stack([(a * b).sum((0, 2)) for a, b in pairs])

    def _shifted(self, x: Tensor, y: Tensor) -> Tensor:
        """`[B, C, H]`: each leader, `lag` steps late. Past the window, its forecast stands in."""
        L, H = x.shape[2], y.shape[2]
        steps = torch.arange(L + H, device=x.device) - self.lag[:, None]  # [C, L + H]
        places = self.source[:, None] * (L + H) + steps.clamp(min=0)
        shifted = torch.cat([x, y], dim=2).flatten(1)[:, places] * self.gain[:, None]
        # Where the window shows both, their levels are matched.
        both = steps[:, :L] >= 0
        offset = ((x - shifted[..., :L]) * both).sum(2) / both.sum(1).clamp(min=1)
        return shifted[..., L:] + offset[..., None]


def sample(
    rows: Tensor, residual: Tensor, L: int, H: int, forecast: Callable[[Tensor], Tensor]
) -> Iterator[Sample]:
    """Evenly spaced windows of `[T, C]`. `forecast` is for the `residual`, without the cycle."""
    starts = torch.linspace(0, len(rows) - L - H, SAMPLED_WINDOWS).long().unique()
    for some in starts.split(max(1, PIECE_ELEMENTS // (rows.shape[1] * (L + H)))):
        whole, rest = (series.unfold(0, L + H, 1)[some] for series in (rows, residual))
        yield whole[..., :L], forecast(rest[..., :L]) + (whole - rest)[..., L:], whole[..., L:]


def _note_use(path: LeadPath, *_: object) -> None:
    path.is_used = bool(path.trust.any())
