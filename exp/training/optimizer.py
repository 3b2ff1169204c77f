"""Adam with torch's defaults and its fused step. `torch.optim.Adam` takes a second to import."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self._states = [
            (p, torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in parameters
        ]
        self._has_complex = any(parameter.is_complex() for parameter in parameters)

    def state(self) -> list[Tensor]:
        """The tensors that a step changes, besides the parameters."""
        return [tensor for _, *state in self._states for tensor in state]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""
        used = [(p, p.grad, *state) for p, *state in self._states if p.grad is not None]
        parameters, gradients, means, squares, steps = (list(x) for x in zip(*used, strict=True))
        adam(
            *(parameters, gradients, means, squares, [], steps),
            fused=not self._has_complex,
            foreach=False,
            has_complex=self._has_complex,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None
