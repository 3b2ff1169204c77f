"""Instance normalisation: a window is forecast relative to its own level and spread."""

from torch import Tensor

from layers.Moments import sliding_mean

EPSILON = 1e-5  # keeps a flat window finite


def window_statistics(x: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation of `[B, C, L]` along time, each `[B, C, 1]`."""
    mean = x.mean(-1, keepdim=True)
    variance = (x - mean).square().mean(-1, keepdim=True)
    return mean, (variance + EPSILON).sqrt()


def sliding_std(rows: Tensor, length: int) -> Tensor:
    """That standard deviation for each window of `[T, C]`, from running sums. It needs float64."""
    mean, square = sliding_mean(rows, length), sliding_mean(rows.square(), length)
    return ((square - mean.square()).clamp(min=0) + EPSILON).sqrt()  # [T - length + 1, C]
