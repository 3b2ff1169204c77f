"""On a random walk nothing beats the last value, and a fit that seems to has learned noise."""

import torch
from torch import Tensor
from torch.nn import functional as F

from models.closed_form.moments import mean_squared_change


def is_random_walk(rows: Tensor, lags: int) -> bool:
    """Whether the squared changes of `[T, C]` grow with the lag, to within three standard errors.

    This is the variance ratio test. The error is that of one channel, since they may move together.
    """
    lags = min(lags, len(rows) // 4)
    change = mean_squared_change(rows.double(), lags + 1)[1:]
    k = torch.arange(1, lags + 1)
    error = (2 * (2 * k - 1) * (k - 1) / (3 * k * len(rows))).sqrt()
    return lags > 1 and bool(((change / (k * change[0])).log().abs() <= 3 * error + 1e-9).all())


def last_value(L: int, H: int) -> Tensor:
    """The weight `[H, L + 1]` of a linear forecast that repeats the last value."""
    return torch.eye(L + 1)[L - 1].expand(H, -1)


def chance_margin(validation: Tensor, H: int) -> float:
    """The share by which some forecast may beat the right one on the rows `[V, C]` by chance."""
    changes = F.normalize(validation.diff(dim=0), dim=0)
    together = changes.mean(1).square().sum().item()  # 1 if the channels move as one
    return min(4 * H / len(validation) * max(together, 1 / validation.shape[1]), 0.9)
