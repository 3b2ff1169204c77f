"""Training losses, each of a forecast and its target `[B, H, C]`."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F


def time_and_frequency(forecast: Tensor, target: Tensor) -> Tensor:
    """Half the error's mean modulus in time, half that of its orthonormal spectrum.

    Errors at nearby steps are correlated, which a loss per step ignores; frequencies are less so.
    """
    error = (forecast - target).mT  # [B, C, H]
    spectrum = torch.fft.rfft(error, norm="ortho")  # [B, C, H / 2 + 1]
    return (error.abs().mean() + spectrum.abs().mean()) / 2


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "MSE": F.mse_loss,
    "MAE": F.l1_loss,
    "TimeFreq": time_and_frequency,
}
