"""A few test forecasts, kept for plots. Their place is fixed, so none is picked for its looks."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_provider.scaler import Scaler
from data_provider.windows import Windows

WINDOWS, CHANNELS = 2, 3


class Examples:
    """`units` takes the forecast channels, which are the last of `windows`, to the file's units."""

    def __init__(self, windows: Windows, units: Scaler) -> None:
        count = len(units.scale)
        self._starts = np.unique((np.arange(WINDOWS) + 0.5) * len(windows) // WINDOWS).astype(int)
        self._channels = np.unique(np.linspace(count - 1, 0, CHANNELS).round()).astype(int)
        self._windows, self._units = windows, units
        self._forecasts: list[Tensor] = []
        self._seen = 0

    def add(self, forecast: Tensor) -> None:
        """Take the next batch of forecasts `[B, H, C]`."""
        places = self._starts - self._seen
        self._forecasts += [forecast[i].clone() for i in places if 0 <= i < len(forecast)]
        self._seen += len(forecast)

    def arrays(self) -> dict[str, NDArray[Any]]:
        values, length = self._windows.targets, self._windows.seq_len + self._windows.pred_len
        truth = [values[i : i + length, -len(self._units.scale) :] for i in self._starts]
        return {
            "example_windows": self._starts,
            "example_channels": self._channels,
            "example_true": self._in_units(truth),  # [windows, L + H, channels]
            "example_pred": self._in_units(self._forecasts),  # [windows, H, channels]
        }

    def _in_units(self, scaled: list[Tensor]) -> NDArray[np.float64]:
        values = torch.stack(scaled).cpu().numpy() * self._units.scale + self._units.mean
        return values[..., self._channels]
