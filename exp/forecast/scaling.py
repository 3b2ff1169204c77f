"""What training learned about each series: its scale, and the range of its values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from data_provider.calendars import Integers
from data_provider.panel import Panel, Values
from data_provider.scaler import Scaler


@dataclass(frozen=True)
class Scaling:
    labels: pd.Index  # [S]
    rows: Integers  # [S], that the scaler has seen
    scaler: Scaler  # [S, C]
    ranges: Values  # [2, S, C]

    def having_seen(self, panel: Panel) -> Self:
        """With the ranges of the same series over more rows."""
        return replace(self, ranges=panel.ranges())

    def scaler_for(self, history: Panel, least_rows: int) -> Scaler:
        """Training's, unless a series is new or had too few rows. Then its history gives one."""
        places = self.labels.get_indexer(history.series.labels)
        is_new = self.rows_of(history) < np.minimum(least_rows, history.series.lengths)
        scaler = self.scaler[places]
        if is_new.any() and (history.schema.ids or places[0] < 0):
            new = history.take(is_new)
            own = Scaler.fit_each(new.values, new.series, self.scaler.usual_spread())
            scaler.mean[is_new], scaler.scale[is_new] = own.mean, own.scale
        return scaler

    def rows_of(self, panel: Panel) -> Integers:
        """`[S]`: in training, with 0 for a new series."""
        places = self.labels.get_indexer(panel.series.labels)
        return np.where(places < 0, 0, self.rows[places])

    def ranges_of(self, panel: Panel) -> Values:
        """`[2, S, C]`: in training, with NaN for a new series."""
        places = self.labels.get_indexer(panel.series.labels)
        return np.where(places[:, None] < 0, np.nan, self.ranges[:, places])


def in_units(scaled: Tensor, mean: Tensor, scale: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """What was never negative stays so, and what has only had one value keeps it exactly.

    A scaled 0 is rounded to float32, and comes back as 0 all the same.
    """
    forecast = scaled.double() * scale + mean
    return torch.where(low == high, low, forecast.where((forecast > 2**-23 * mean) | (low < 0), 0))
