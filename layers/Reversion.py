"""Instance normalisation forgets a window's level. This gives back the pull towards the mean."""

import torch
from torch import Tensor, nn


class Reversion(nn.Module):
    """For each channel and step, the share of a window's level that is gone by then."""

    def __init__(self, n_channel: int, pred_len: int) -> None:
        super().__init__()
        self.share = nn.Buffer(torch.zeros(n_channel, pred_len))

    def forward(self, y: Tensor, level: Tensor) -> Tensor:
        """Correct forecasts `[B, C, H]` for their windows' levels `[B, C, 1]`."""
        return y.addcmul(level, self.share, value=-1)
