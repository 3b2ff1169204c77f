"""What each neighbour says of a channel's coming steps, once it is shifted by its lag.

A bias by lag can align two channels to the nearest patch. This aligns them to the step.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.ChannelGraph import EdgePatches

LOUDNESS = 3.0  # of a perfect leader, beside the patches of unit size that it is added to


class ShiftedSources(nn.Module):
    """Each possible edge has a lag, a slope and a correlation, in the shape of the logits.

    None is learned. An unrelated source would learn to pass on the target's own past, and its edge
    would then seem to gain.
    """

    def __init__(self, shape: torch.Size, n_patch: int, seq_len: int, dim: int) -> None:
        super().__init__()
        self.n_patch, self.patch_len = n_patch, -(-seq_len // n_patch)
        self.lag = nn.Buffer(torch.ones(shape, dtype=torch.long))
        self.slope = nn.Buffer(torch.zeros(shape))
        self.strength = nn.Buffer(torch.zeros(shape))
        self.embed = nn.Linear(self.patch_len, dim, bias=False)

    def forward(self, x: Tensor, y: Tensor, unit: Tensor) -> EdgePatches:
        """For windows `[B, C, L]` and their plain forecasts `[B, C, H]`, in `unit`s `[B, C, 1]`.

        The patches end with the horizon, or a lookback into it. They hold how far each source
        is from the target. Past the window, the plain forecasts stand in for both.
        """
        L, width = x.shape[2], self.n_patch * self.patch_len
        line = torch.cat([x, y[..., :L].to(x.dtype)], dim=2).detach() * unit  # [B, C, end]
        end, sums = line.shape[2], F.pad(line[..., :L].cumsum(2), (1, 0))
        steps = torch.arange(end - width, end, device=x.device)
        own = line[:, :, None, steps.clamp(min=0)]

        def patches(sources: Tensor, columns: Tensor) -> Tensor:
            lag, slope, r = (t.gather(1, columns) for t in (self.lag, self.slope, self.strength))
            targets = torch.arange(len(lag), device=x.device)[:, None]
            # Where the window shows both, their levels are matched.
            ours = sums[..., -1:] - _at(sums, targets, lag)
            offset = (ours - slope * _at(sums, sources, L - lag)) / (L - lag).clamp(min=1)
            earlier = steps - lag[..., None]  # [C, K, width]
            said = _at(line, sources[..., None], earlier.clamp(min=0)).mul_(slope[..., None])
            said = said.add_(offset[..., None]).sub_(own).mul_(earlier >= 0)
            said = said * (LOUDNESS * r.square() / unit)[..., None]
            return self.embed(said.unflatten(3, (self.n_patch, self.patch_len)))

        return patches


def _at(lines: Tensor, channels: Tensor, steps: Tensor) -> Tensor:
    """`lines[:, channels, steps]`, but faster."""
    places = channels * lines.shape[2] + steps
    return lines.flatten(1).index_select(1, places.flatten()).unflatten(1, places.shape)
