"""A moving average of the weights. It is steadier than any one step's, at any rate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor


class Average:
    """Over about the last `span` steps. Up to a span of one, it is the weights themselves."""

    def __init__(self, parameters: Sequence[Tensor], span: float) -> None:
        self._weights = [parameter.detach() for parameter in parameters] if span > 1 else []
        self._means = [weight.clone() for weight in self._weights]
        self._span, self._steps = span, torch.zeros((), dtype=torch.long)

    def update(self) -> None:
        if self._weights:
            steps = int(self._steps.add_(1))
            torch._foreach_lerp_(self._means, self._weights, 1 / min(steps, self._span))

    def state(self) -> list[Tensor]:
        """The tensors that an update changes."""
        return [self._steps, *self._means]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within it, the model has the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for weight, mean in zip(self._weights, self._means, strict=True):
            kept = weight.clone()
            weight.copy_(mean)
            mean.copy_(kept)
