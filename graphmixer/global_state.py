"""Running in somebody else's process: under torch's defaults, and leaving no trace."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from exp.training.device import random_state, set_random_state


@contextmanager
def own_state(device: torch.device) -> Iterator[None]:
    """The caller's seeds, default type and device, and modes have no say, and all come back."""
    with ExitStack() as stack:
        stack.callback(set_random_state, random_state(device), device)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        stack.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(torch.inference_mode(False))  # which switches gradients on
        stack.enter_context(torch.autocast(device.type, enabled=False))
        yield
