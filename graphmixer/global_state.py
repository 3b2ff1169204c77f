"""Running in somebody else's process: under torch's defaults, and leaving no trace."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from exp.training.device import CUBLAS, random_state, set_random_state


@contextmanager
def own_state(device: torch.device) -> Iterator[None]:
    """The caller's seeds, default type and device, and modes have no say, and all come back."""
    with ExitStack() as stack:
        stack.callback(set_random_state, random_state(device), device)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        stack.callback(
            torch.use_deterministic_algorithms if device.type == "cuda" else lambda *_, **__: None,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        if CUBLAS not in os.environ:
            stack.callback(os.environ.pop, CUBLAS, None)
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(torch.inference_mode(False))  # which switches gradients on
        stack.enter_context(torch.autocast(device.type, enabled=False))
        yield
