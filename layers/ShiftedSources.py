"""What each neighbour says of a channel's coming steps, once it is shifted by its lag.

A bias by lag can align two channels to the nearest patch. This aligns them to the step.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.ChannelGraph import ChannelGraph
from layers.Shift import shifted

LOUDNESS = 3.0  # of a perfect leader, beside the patches of unit size that it is added to


class ShiftedSources(nn.Module):
    """Each possible edge has a lag, a slope and a correlation, in the shape of the logits.

    None of the three is learned. An unrelated source would learn to pass on the target's own past,
    and its edge would then seem to gain.
    """

    def __init__(
        self, shape: torch.Size, n_patch: int, seq_len: int, pred_len: int, dim: int
    ) -> None:
        super().__init__()
        self.n_patch, self.patch_len = n_patch, -(-seq_len // n_patch)
        self.lag = nn.Buffer(torch.ones(shape, dtype=torch.long))
        self.slope = nn.Buffer(torch.zeros(shape))
        self.strength = nn.Buffer(torch.zeros(shape))
        self.embed = nn.Linear(self.patch_len, dim, bias=False)
        self.share = nn.Parameter(torch.zeros(shape[0], min(pred_len, seq_len)))

    def forward(
        self, x: Tensor, y: Tensor, unit: Tensor, sources: Tensor, columns: Tensor
    ) -> Tensor:
        """`EdgePatches` for windows and their linear forecasts, in `unit`s `[B, C, 1]`."""
        width = self.n_patch * self.patch_len
        gaps = self._gaps(x * unit, y * unit, sources, columns, width).div_(unit[..., None])
        return self.embed(gaps.unflatten(3, (self.n_patch, self.patch_len)))

    def moved(self, x: Tensor, y: Tensor, graph: ChannelGraph) -> Tensor:
        """Closes a learned share of the gaps. The mixer's norm would cut a large move short."""
        (sources, columns, weights), ahead = graph.heard(), self.share.shape[1]
        gaps = (self._gaps(x, y, sources, columns, ahead) * weights[..., None]).sum(2)
        return y + F.pad(gaps * self.share, (0, y.shape[2] - ahead))

    def _gaps(self, x: Tensor, y: Tensor, sources: Tensor, columns: Tensor, width: int) -> Tensor:
        """`[B, C, K, width]`: how far each shifted source is from its target.

        The steps end with the horizon, or a lookback into it. Past the windows `[B, C, L]`, the
        forecasts `[B, C, H]` stand in for both.
        """
        L, ahead = x.shape[2], self.share.shape[1]
        line = torch.cat([x, y[..., :ahead].to(x.dtype)], dim=2).detach()
        lag, slope, r = (t.gather(1, columns) for t in (self.lag, self.slope, self.strength))
        steps = torch.arange(L + ahead - width, L + ahead, device=x.device)
        gaps = shifted(line, L, sources, lag, slope, steps)
        gaps = gaps.sub_(line[:, :, None, steps.clamp(min=0)])
        return gaps.mul_((steps >= lag[..., None]) * (LOUDNESS * r.square()[..., None]))
