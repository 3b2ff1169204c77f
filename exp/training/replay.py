"""A training step as a CUDA graph. A small model's kernels take less time than their launches."""

from collections.abc import Callable

import torch
from torch import Tensor

from exp.training import distributed
from exp.training.network import Network

WARM_UP = 2  # steps, in which libraries choose their kernels
MOST_MEMORY = 0.25  # of the device. A graph keeps a step's memory, and a large step gains nothing.

Backward = Callable[[Tensor], Tensor]  # sets the gradients for these windows, and gives their loss


def replayed(backward: Backward, network: Network, batch_size: int) -> Backward:
    """The same function with the same results, as a graph where the model and device allow it."""
    is_alone_on_cuda = network.device.type == "cuda" and distributed.size() == 1
    if is_alone_on_cuda and getattr(network.model, "replayable", False):
        return Replay(backward, network, batch_size)
    return backward


class Replay:
    def __init__(self, backward: Backward, network: Network, batch_size: int) -> None:
        self.backward, self.parameters, self.device = backward, network.parameters, network.device
        self.batch = torch.zeros(batch_size, dtype=torch.long, device=self.device)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.steps = 0

    def __call__(self, batch: Tensor) -> Tensor:
        if len(batch) != len(self.batch):
            return self.backward(batch)
        if self.steps == WARM_UP and self._is_small():
            self._record()
        self.steps += 1
        if not self.graph:
            return self.backward(batch)
        self.batch.copy_(batch)
        self.graph.replay()
        for parameter, gradient in zip(self.parameters, self.gradients, strict=True):
            parameter.grad = gradient
        return self.loss

    def _is_small(self) -> bool:
        memory = torch.cuda.get_device_properties(self.device).total_memory
        return torch.cuda.max_memory_allocated(self.device) < MOST_MEMORY * memory

    def _record(self) -> None:
        with torch.cuda.device(self.device):
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph, stream=torch.cuda.Stream()):
                self.loss = self.backward(self.batch)
        self.gradients = [parameter.grad for parameter in self.parameters]
