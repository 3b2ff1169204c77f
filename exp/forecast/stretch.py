"""The calibration of a model's own quantiles: how far to stretch each away from the median."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_provider.calendars import Integers
from data_provider.dataset import Dataset
from data_provider.origins import Origins
from data_provider.windows import Batch
from exp.forecast.calibration import beyond
from exp.training.losses import pinball
from exp.training.network import Network, Prediction
from layers.QuantileHead import interpolation

FACTORS = torch.logspace(-1, 2, 37, base=2)  # that are tried
MOST_ERRORS, LEAST_WINDOWS = 1 << 17, 64
# A few horizons are calm or wild by chance. What they say counts half at this many.
HORIZONS_FOR_TRUST = 4


@dataclass(frozen=True)
class Stretch:
    """Plain data, since a checkpoint stores it."""

    probabilities: Sequence[float]
    factors: Tensor  # [targets, Q]
    errors: int  # behind a factor, in the channel that has the fewest

    def forecast(self, network: Network, batch: Batch, wanted: Sequence[float]) -> Prediction:
        raw = network.forecast(batch)
        assert raw.quantiles is not None
        median, reach = _around_median(raw.quantiles)
        quantiles = median + reach * self.factors.to(median.device)
        between = interpolation(self.probabilities, wanted).to(median.device)
        return raw._replace(quantiles=quantiles.sort().values @ between)

    def rescaled(self, ratio: NDArray[np.float64]) -> Self:
        return self

    def doubts(self, wanted: Sequence[float]) -> list[str]:
        return [
            f"the interval of {level:g}% is rough: it was checked on {self.errors} held-out "
            "error(s). Train on more rows"
            for level in beyond(self.errors, wanted)
        ]


@torch.no_grad()
def fit_stretch(network: Network, data: Dataset, until: Integers) -> Stretch:
    """The factors with the least quantile loss on the rows between the train rows and `until`.

    Both ends of an interval share one, since a held-out stretch leans to one side by chance.
    """
    H, T, since = network.shape.pred_len, len(network.schema.targets), data.cutoffs[0]
    most = max(MOST_ERRORS // (H * T), LEAST_WINDOWS)
    origins = Origins.covering(data, since, until, network.config.least_history, H, most)
    levels = torch.tensor(network.probabilities, device=network.device)
    losses, counts = torch.zeros(len(FACTORS), T, len(levels)), torch.zeros(T)
    with network.same_random_numbers_after():
        for batch in network.batches(network.windows(data, origins), "Calibration"):
            raw = network.forecast(batch)
            assert raw.quantiles is not None and raw.scale is not None
            median, reach = _around_median(raw.quantiles)
            weight = (~raw.target.isnan() / raw.scale)[..., None]
            error, reach = (raw.target[..., None] - median).nan_to_num() * weight, reach * weight
            for loss, factor in zip(losses, FACTORS.tolist(), strict=True):
                loss += pinball(error - factor * reach, levels).sum((0, 1)).cpu()
            counts += (~raw.target.isnan()).sum((0, 1)).cpu()
    losses = losses + losses.flip(2)
    losses += 1e-6 * (losses.mean() + 1e-9) * FACTORS.log().abs()[:, None, None]  # ties go to 1
    horizons = float((until - since).sum() / H)
    factors = FACTORS[losses.argmin(0)] ** (horizons / (horizons + HORIZONS_FOR_TRUST))
    # Overlapping windows forecast each row many times.
    errors = min(int(counts.min()), int((until - since).sum()))
    return Stretch(list(network.probabilities), factors, errors)


def _around_median(quantiles: Tensor) -> tuple[Tensor, Tensor]:
    median = quantiles[..., quantiles.shape[-1] // 2, None]
    return median, quantiles - median
