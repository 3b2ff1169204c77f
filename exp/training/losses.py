"""Training losses. Those in `LOSSES` are of a forecast and its target `[B, H, C]`."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F


def without_missing(forecast: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Both are 0 where the target is missing, so that there is no error and no gradient."""
    is_missing = target.isnan()
    return forecast.masked_fill(is_missing, 0), target.masked_fill(is_missing, 0)


def pinball(error: Tensor, probabilities: Tensor) -> Tensor:
    """The loss of each quantile `[..., Q]` that lies `error` below its target. It is twice the
    usual one, and so the absolute error at the median.
    """
    return error.abs().addcmul(error, 2 * probabilities - 1)


def time_and_frequency(forecast: Tensor, target: Tensor) -> Tensor:
    """Half the error's mean modulus in time, half that of its orthonormal spectrum.

    Errors at nearby steps are correlated, which a loss per step ignores; frequencies are less so.
    """
    error = (forecast - target).mT  # [B, C, H]
    H = error.shape[-1]
    # A sum of moduli is the error times its own gradient, so autograd can skip the transform.
    with torch.no_grad():
        phases = torch.fft.rfft(error, norm="ortho").sgn_()  # [B, C, H / 2 + 1]
        phases[..., 1 : (H + 1) // 2] /= 2  # the inverse transform counts these twice
        slope = torch.fft.irfft(phases, H, norm="ortho").add_(error.sign(), alpha=(H // 2 + 1) / H)
    return (error * slope).sum() / (2 * phases.numel())


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "MSE": F.mse_loss,
    "MAE": F.l1_loss,
    "TimeFreq": time_and_frequency,
}
