"""Forecast errors, summed batch by batch so that no forecast has to be kept."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_provider.scaler import Scaler

Array = NDArray[np.float64]


class Errors:
    """Mean squared and absolute errors: by window, by step, by channel and over all.

    Batches come in scaled units. The errors are in the units that `units` scales from.
    """

    def __init__(self, windows: int, horizon: int, units: Scaler) -> None:
        self._weights = np.stack([units.scale**2, units.scale])  # [2, C]: squared, absolute
        self._by_window = np.zeros((2, windows))
        self._by_cell = np.zeros((2, horizon, len(units.scale)))  # summed over windows
        self.windows = 0

    def add(self, forecast: Tensor, target: Tensor) -> None:
        error = forecast - target  # [B, H, C]
        span = slice(self.windows, self.windows + len(error))
        for i, size in enumerate((error.square(), error.abs())):
            self._by_window[i, span] = (_array(size.mean(1)) * self._weights[i]).mean(1)
            self._by_cell[i] += _array(size.sum(0)) * self._weights[i]
        self.windows = span.stop

    @property
    def mse(self) -> float:
        return float(self._by_window[0].mean())

    @property
    def mae(self) -> float:
        return float(self._by_window[1].mean())

    def breakdown(self) -> dict[str, Array]:
        cells = self._by_cell / self.windows  # [2, H, C]
        axes = {"window": self._by_window, "step": cells.mean(2), "channel": cells.mean(1)}
        return {
            f"{kind}_by_{axis}": values[i]
            for axis, values in axes.items()
            for i, kind in enumerate(("mse", "mae"))
        }


class RelativeErrors:
    """TSlib's MAPE and MSPE. A target of zero makes them infinite."""

    def __init__(self, units: Scaler) -> None:
        self._offset = torch.from_numpy(units.mean / units.scale).float()  # where zero lies
        self._sums = np.zeros(2)
        self._count = 0

    def add(self, forecast: Tensor, target: Tensor) -> None:
        ratio = ((forecast - target) / (target + self._offset.to(target.device))).abs_()
        self._sums += [ratio.sum().item(), ratio.square_().sum().item()]
        self._count += ratio.numel()

    def means(self) -> tuple[float, float]:
        mape, mspe = self._sums / self._count
        return mape, mspe


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().double().numpy()  # in this order: MPS has no float64
