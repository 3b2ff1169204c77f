"""The calibration of a model's own quantiles, on rows that it has not learned.

They are first drawn towards the simple rules' quantiles, as far as those rows leave the network in
doubt. Then each is stretched away from the median.
"""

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
HORIZONS_FOR_STRETCH = 4
HORIZONS_FOR_TRUST = 100  # of train rows, from which the network has half the say at least
ERRORS_A_HORIZON = 2  # that are independent, as evidence for a trust


@dataclass(frozen=True)
class Stretch:
    """Plain data, since a checkpoint stores it."""

    probabilities: Sequence[float]
    trust: Tensor  # [targets, 1]: from 0, the rules alone, to 1, the network
    factors: Tensor  # [targets, Q]
    errors: int  # behind a factor, in the channel that has the fewest

    @classmethod
    def none(cls, network: Network) -> Self:
        """For a model whose quantiles are taken as they are."""
        T, levels = len(network.schema.targets), list(network.probabilities)
        return cls(levels, torch.ones(T, 1), torch.ones(T, len(levels)), MOST_ERRORS)

    def forecast(self, network: Network, batch: Batch, wanted: Sequence[float]) -> Prediction:
        _, target, _, raw = network.forecast(batch)
        assert raw
        quantiles = raw.plain.lerp(raw.own, self.trust.to(network.device))
        mean = network.mean(quantiles.maximum(raw.floor), raw)
        if not wanted:
            return Prediction(mean, target)
        median, reach = _parts(quantiles)
        reach = (reach * self.factors.to(network.device)).sort().values
        reach = reach @ interpolation(self.probabilities, wanted).to(network.device)
        return Prediction(mean, target, (median + reach).maximum(raw.floor))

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
    """By the quantile loss on the rows between the train rows and `until`."""
    rows, levels = int((until - data.cutoffs[0]).sum()), network.levels.cpu()
    (own, plain, room), counts = _held_out(network, data, until)
    horizons = rows / network.shape.pred_len

    def loss(errors: Tensor) -> Tensor:
        return pinball(errors.minimum(room), levels).sum(0)  # [targets, Q]

    # The mean of the trusts, each weighted by its likelihood under Laplace errors.
    learned = float(data.cutoffs[0].sum() / network.shape.pred_len)
    trusts = torch.linspace(learned / (learned + HORIZONS_FOR_TRUST), 1, 11)
    losses = torch.stack([loss(plain.lerp(own, t)).sum(1) for t in trusts])
    evidence = -ERRORS_A_HORIZON * horizons * (losses + 1e-9).log()
    trust = (trusts @ evidence.softmax(0))[:, None]

    # Both ends of an interval share a factor, since a few horizons lean to one side by chance.
    middle, reach = _parts(plain.lerp(own, trust))
    losses = torch.stack([loss(middle + f * reach) for f in FACTORS])
    losses = losses + losses.flip(2)
    losses += 1e-6 * (losses.mean() + 1e-9) * FACTORS.log().abs()[:, None, None]  # ties go to 1
    factors = FACTORS[losses.argmin(0)] ** (horizons / (horizons + HORIZONS_FOR_STRETCH))
    # Overlapping windows forecast each row many times.
    return Stretch(list(network.probabilities), trust, factors, min(int(counts.min()), rows))


def _held_out(network: Network, data: Dataset, until: Integers) -> tuple[list[Tensor], Tensor]:
    """The scaled errors `[cases, targets, Q]` of the network, the rules and the floor.

    That of a missing value is 0. Also gives the number of the others, `[targets]`.
    """
    H, T = network.shape.pred_len, len(network.schema.targets)
    most, least = max(MOST_ERRORS // (H * T), LEAST_WINDOWS), network.config.least_history
    origins = Origins.covering(data, data.cutoffs[0], until, least, H, most)
    errors = []
    with network.same_random_numbers_after():
        for batch in network.batches(network.windows(data, origins), "Calibration"):
            _, target, _, raw = network.forecast(batch)
            assert raw
            errors.append([((target[..., None] - q) / raw.scale).flatten(0, 1) for q in raw[:3]])
    whole = [torch.cat(parts).cpu() for parts in zip(*errors, strict=True)]
    return [each.nan_to_num() for each in whole], (~whole[0][..., 0].isnan()).sum(0)


def _parts(quantiles: Tensor) -> tuple[Tensor, Tensor]:
    """The median, and how far each lies from it."""
    median = quantiles[..., quantiles.shape[-1] // 2, None]
    return median, quantiles - median
