"""A branch that starts at zero adds nothing until training finds a use for it."""

from torch import nn


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
