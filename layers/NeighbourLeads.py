"""A series of a panel that repeats its neighbours' moves is forecast from them, shifted.

Attention has one set of weights for all series, and each has lags and signs of its own.
"""

import torch
from torch import Tensor, nn


class NeighbourLeads(nn.Module):
    """The first row of each table is for a series that training never saw."""

    def __init__(self, n_series: int, n_neighbour: int) -> None:
        super().__init__()
        self.lags = nn.Buffer(torch.ones(n_series + 1, n_neighbour, dtype=torch.long))
        self.gains = nn.Buffer(torch.zeros(n_series + 1, n_neighbour))
        self.explained = nn.Buffer(torch.zeros(n_series + 1, 1))  # the share of a series' moves

    def forward(self, series: Tensor, neighbours: Tensor, ahead: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to a forecast `[B, H]` that lies `ahead` of the last value; and its weight.

        `neighbours` `[B, steps, K]` end at the origin, and are NaN where they have no value.
        """
        end, H = neighbours.shape[1] - 1, ahead.shape[1]
        lags, gains = self.lags[series, None], self.gains[series, None]  # [B, 1, K]
        steps = torch.arange(H + 1, device=ahead.device)
        shifted = neighbours.gather(1, (end + steps[:, None] - lags).clamp(0, end))
        moves = shifted[:, 1:] - shifted[:, :1]  # [B, H, K]
        is_there = ~moves.isnan() & (lags <= end)
        power = gains.square()
        share = (power * is_there).sum(2) / power.sum(2).clamp(min=1e-12) * self.explained[series]
        gap = (moves.where(is_there, 0) * gains).sum(2) - ahead
        # Beyond the strongest neighbour's lead, the forecast goes its own way from there.
        lead = lags.gather(2, power.argmax(2, keepdim=True))[..., 0]  # [B, 1]
        return (share * gap).gather(1, steps[:H].minimum(lead - 1)), share * (steps[:H] < lead)
