"""A baseline on another library, as a model of quantiles."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from layers.QuantileHead import PROBABILITIES, Quantiles, interpolation, normal_scores


class LibraryModel(nn.Module):
    """Its `forward` is told which values were `observed`, and where `zero` lies."""

    ignored_options = ("label_len", "embed", "freq")
    streamlined = True
    probabilities = PROBABILITIES


def packed(own: Tensor, like: Tensor, mean: Tensor | None = None) -> Quantiles:
    """From quantiles `[B, T, H, Q]`, and any mean `[B, T, H]`, on the device of `like`."""
    own = own.to(like).transpose(1, 2).sort().values
    scale = torch.ones_like(own[:, :1, :, :1])
    return Quantiles(
        own, own, -torch.inf * scale, scale, None if mean is None else mean.to(like).mT
    )


def from_levels(
    found: Tensor, levels: Sequence[float], like: Tensor, mean: Tensor | None = None
) -> Quantiles:
    """The same from other quantiles. Beyond them, the tails go on as a normal distribution's."""
    found, theirs, ours = found.sort().values, normal_scores(levels), normal_scores(PROBABILITIES)
    own, median = found @ interpolation(levels, PROBABILITIES), found[..., [levels.index(0.5)]]
    stretch = (ours / ours.clamp(theirs[0], theirs[-1])).nan_to_num(1)
    return packed(median + (own - median) * stretch, like, mean)
