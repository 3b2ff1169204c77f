"""Instance normalisation: a window is forecast relative to its own level and spread."""

from torch import Tensor

EPSILON = 1e-5  # keeps a flat window finite


def window_statistics(x: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation of `[B, C, L]` along time, each `[B, C, 1]`."""
    mean = x.mean(-1, keepdim=True)
    variance = (x - mean).square().mean(-1, keepdim=True)
    return mean, (variance + EPSILON).sqrt()
