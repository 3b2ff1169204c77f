"""Known and static inputs, as a network takes them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

FARTHEST = 8.0  # standard deviations from the mean. Nothing is known of a value beyond.
APART = 2.0  # times a window's spread. Windows that lie further apart have levels of their own.


class Columns(nn.Module):
    """`levels` has each column's number of categories, or 0 for a number.

    Every column becomes a standardised number; for a text, that says whether it is other than the
    most frequent. Each category also has an embedding, which is zero until training meets it.
    """

    def __init__(self, levels: Sequence[int], width: int) -> None:
        super().__init__()
        counts = torch.tensor(levels, dtype=torch.long)
        self.words = nn.Buffer(counts.nonzero()[:, 0], persistent=False)
        self.is_text = nn.Buffer(counts > 0, persistent=False)
        sizes = counts[self.words] + 1  # the last is for any that training never saw
        self.first = nn.Buffer(sizes.cumsum(0) - sizes, persistent=False)
        self.last = nn.Buffer(sizes - 1, persistent=False)
        self.table = nn.Parameter(torch.zeros(int(sizes.sum()), width), any(levels))
        self.mean, self.floor = (nn.Buffer(torch.zeros(len(levels))) for _ in range(2))
        self.std, self.spread = (nn.Buffer(torch.ones(len(levels))) for _ in range(2))

    def fit(self, windows: Tensor) -> None:
        """From `[B, T, columns]`.

        A positive number whose level differs from window to window, as prices do among products,
        is taken by its logarithm. A cut of a tenth then means the same at any price.
        """
        self.floor.zero_()
        x = self._numbers(windows)
        low = x.nan_to_num(torch.inf).amin((0, 1))
        is_apart = _rms(x - x.nanmean((0, 1))) > APART * _rms(x - x.nanmean(1, keepdim=True))
        self.floor.copy_((low / 10).where(is_apart & (low > 0) & low.isfinite(), 0))
        x = self._numbers(windows)
        self.mean.copy_(x.nanmean((0, 1)).nan_to_num())
        std, spread = _rms(x - self.mean), _rms(x - x.nanmean(1, keepdim=True))
        varies = std > 1e-6 * self.mean.abs()
        self.std.copy_(std.where(varies, self.mean.abs().clamp(min=1)))
        self.spread.copy_((spread / self.std).where(varies, 1).clamp(min=0.02))

    def forward(self, columns: Tensor) -> Tensor:
        """A missing number is the mean."""
        x = (self._numbers(columns) - self.mean) / self.std
        return x.where(~x.isnan(), 0).clamp(-FARTHEST, FARTHEST)

    def embedded(self, columns: Tensor) -> Tensor | float:
        """`[..., width]`: the sum over the texts."""
        if not len(self.words):
            return 0.0
        codes = columns.index_select(-1, self.words)
        codes = codes.where(~codes.isnan(), self.last).long().minimum(self.last).clamp(min=0)
        return F.embedding(codes + self.first, self.table).sum(-2)

    def _numbers(self, columns: Tensor) -> Tensor:
        x = torch.where(self.is_text, (columns > 0).float(), columns)
        is_logged = self.floor > 0
        return x.maximum(self.floor).where(is_logged, 1).log().where(is_logged, x)


def _rms(x: Tensor) -> Tensor:
    largest = x.nan_to_num().abs().amax((0, 1)).clamp(min=1e-30)  # whose square may overflow
    return (x / largest).square().nanmean((0, 1)).sqrt() * largest
