"""Dropout that is cheap on a CPU."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

OFFSETS = 1 << 18


class Dropout(nn.Module):
    """`nn.Dropout`, but on a CPU each mask is cut at a random offset from one long random mask.

    Drawing a number for every element would cost some forty times the multiplication. The
    elements of a mask are still independent, and each meets 2¹⁸ independent draws over time.
    """

    def __init__(self, rate: float, *, inplace: bool = False) -> None:
        super().__init__()
        self.rate, self.inplace = rate, inplace

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        if not x.is_cpu or torch.compiler.is_compiling():
            return F.dropout(x, self.rate)
        size, offset = x.numel(), int(torch.randint(OFFSETS, ()))
        masks = _long_mask(OFFSETS + (1 << size.bit_length()), self.rate, x.dtype)
        mask = masks[offset : offset + size].view(x.shape)
        return x.mul_(mask) if self.inplace else x * mask


@lru_cache(maxsize=16)
@torch.inference_mode(False)  # autograd has to be able to save it
def _long_mask(size: int, rate: float, dtype: torch.dtype) -> Tensor:
    """Always the same, so that torch's seed alone decides a run."""
    draws = torch.rand(size, generator=torch.Generator().manual_seed(0), device="cpu")
    return draws.ge_(rate).div_(1 - rate).to(dtype)
