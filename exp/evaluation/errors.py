"""Forecast errors, summed batch by batch so that no forecast has to be kept."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_provider.scaler import Scaler
from data_provider.windows import Windows
from exp.forecast.calibration import bounds
from exp.training.losses import without_missing

Array = NDArray[np.float64]
REPORTED = (90.0,)  # the level whose coverage a test gives, unless it is told others


class Observed(NamedTuple):
    """The windows to be scored, and the share of their targets that is not missing."""

    windows: int
    horizon: int
    share: float = 1.0
    by_step: Array | float = 1.0
    by_channel: Array | float = 1.0

    @classmethod
    def of(cls, windows: Windows, targets: slice) -> Self:
        count, H = len(windows), windows.shape.pred_len
        if not windows.lacks_targets:
            return cls(count, H)
        by_step = windows.observed(targets)[1]  # [H, C]
        return cls(
            count, H, by_step.mean().item(), by_step.mean(1).numpy(), by_step.mean(0).numpy()
        )


class Errors:
    """Mean squared and absolute errors: by window, by channel, over all, and by step if asked.

    Batches come in scaled units. The errors are in the units that `units` scales from.
    """

    def __init__(self, observed: Observed, units: Scaler, *, by_step: bool = False) -> None:
        self._observed, windows, horizon = observed, observed.windows, observed.horizon
        weights = np.stack([units.scale, units.scale**2])  # [2, C]: absolute, squared
        self._weights = weights / horizon
        self._largest = weights.max(1, keepdims=True)  # taken out, so that the rest fits float32
        self._shares = torch.from_numpy(weights / self._largest).float() if by_step else None
        self._by_window = np.zeros((2, windows))
        self._by_channel = np.zeros_like(weights)  # these two are sums over windows
        self._by_step = np.zeros((2, horizon))
        self.windows = 0

    def add(self, forecast: Tensor, target: Tensor) -> None:
        span = slice(self.windows, self.windows + len(target))
        if self._observed.share < 1:
            forecast, target = without_missing(forecast, target)
        size = (target - forecast).mT  # [B, C, H]
        for i, power in enumerate((Tensor.abs_, Tensor.square_)):
            means = _array(power(size).sum(2)) * self._weights[i]  # [B, C]
            self._by_window[i, span] = means.mean(1) / self._observed.share
            self._by_channel[i] += means.sum(0)
            if self._shares is not None:
                shares = self._shares[i].to(size.device).expand(len(size), 1, -1)
                self._by_step[i] += _array(shares.bmm(size).sum((0, 1)))
        self.windows = span.stop

    @property
    def mae(self) -> float:
        return float(self._by_window[0].mean())

    @property
    def mse(self) -> float:
        return float(self._by_window[1].mean())

    def breakdown(self) -> dict[str, Array]:
        by_step = self._by_step * self._largest / (self.windows * self._weights.shape[1])
        with np.errstate(invalid="ignore"):  # NaN where every target is missing
            axes = {
                "window": self._by_window,
                "step": by_step / self._observed.by_step,
                "channel": self._by_channel / self.windows / self._observed.by_channel,
            }
        return {
            f"{kind}_by_{axis}": values[i]
            for axis, values in axes.items()
            for i, kind in enumerate(("mae", "mse"))
        }


class RelativeErrors:
    """TSlib's MAPE and MSPE. A target of zero makes them infinite."""

    def __init__(self, observed: Observed, units: Scaler) -> None:
        self._has_missing = observed.share < 1
        self._offset = torch.from_numpy(units.mean / units.scale).float()  # where zero lies
        self._sums = np.zeros(2)
        self._count = 0

    def add(self, forecast: Tensor, target: Tensor) -> None:
        ratio = (target - forecast).div_(target + self._offset.to(target.device)).abs_()
        if self._has_missing:
            ratio = ratio[~target.isnan()]
        self._sums += [ratio.sum().item(), ratio.square_().sum().item()]
        self._count += ratio.numel()

    def means(self) -> tuple[float, float]:
        mape, mspe = self._sums / self._count
        return mape, mspe


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().double().numpy()  # in this order: MPS has no float64


class Coverage:
    """The share of targets that lie within their intervals, counted batch by batch."""

    def __init__(self, levels: Sequence[float], observed: Observed) -> None:
        self.probabilities = [bound for level in levels for bound in bounds(level)]
        self._within, self._share, self._count = dict.fromkeys(levels, 0), observed.share, 0

    def add(self, quantiles: Tensor | None, target: Tensor) -> None:
        """`quantiles` `[B, H, C, Q]` are those of `probabilities`."""
        self._count += target.numel()
        for i, level in enumerate(self._within):
            assert quantiles is not None
            nearest = target.clamp(quantiles[..., 2 * i], quantiles[..., 2 * i + 1])
            self._within[level] += int((nearest == target).count_nonzero())  # never a missing one

    def shares(self) -> dict[str, float] | None:
        """By level. None for a checkpoint without intervals."""
        scored = self._count * self._share
        return {f"{level:g}": n / scored for level, n in self._within.items()} or None
