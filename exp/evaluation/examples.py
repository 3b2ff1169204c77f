"""A few test forecasts, kept for plots. Their place is fixed, so none is picked for its looks."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_provider.dataset import Dataset
from data_provider.windows import Windows

WINDOWS, CHANNELS = 2, 3


class Examples:
    def __init__(self, windows: Windows, data: Dataset) -> None:
        count = len(data.panel.schema.targets)
        self._chosen = np.unique((np.arange(WINDOWS) + 0.5) * len(windows) // WINDOWS).astype(int)
        self._channels = np.unique(np.linspace(count - 1, 0, CHANNELS).round()).astype(int)
        self._windows, self._data = windows, data
        self._forecasts: list[Tensor] = []
        self._seen = 0

    def add(self, forecast: Tensor) -> None:
        """Take the next batch of scaled forecasts `[B, H, C]`."""
        places = self._chosen - self._seen
        self._forecasts += [forecast[i].clone() for i in places if 0 <= i < len(forecast)]
        self._seen += len(forecast)

    def arrays(self) -> dict[str, NDArray[Any]]:
        (L, H), origins, panel = self._windows.shape[:2], self._windows.origins, self._data.panel
        series = origins.series[self._chosen, None]
        rows = origins.rows[self._chosen, None] + np.arange(-L, H)
        truth = panel.targets[(panel.series.offsets[series] + rows).clip(0, len(panel) - 1)]
        truth[(rows < 0) | (rows >= panel.series.lengths[series])] = np.nan
        units = self._data.scaler[series, self._data.targets]
        forecasts = units.inverse(torch.stack(self._forecasts).cpu().numpy())
        return {
            "example_windows": self._chosen,
            "example_channels": self._channels,
            "example_true": truth[..., self._channels],  # [windows, L + H, channels]
            "example_pred": forecasts[..., self._channels],  # [windows, H, channels]
        }
