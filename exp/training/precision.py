"""Whether to train in bfloat16. Evaluation never does."""

import time
from collections.abc import Callable
from copy import deepcopy

from torch import nn

from exp.config.options import TrainingOptions
from exp.training import distributed
from exp.training.device import has_bfloat16
from exp.training.network import Network

# Only matrix products gain, so a narrow model is not worth a trial.
WIDE, WIDE_WEIGHTS = 256, 10**6
WORTHWHILE = 1.25  # times as fast

Step = Callable[[nn.Module, bool], None]


def wants_bfloat16(network: Network, options: TrainingOptions, try_step: Step) -> bool:
    """`try_step` trains a given model on one batch, in bfloat16 or not."""
    device = network.device
    is_everywhere = distributed.total(has_bfloat16(device), device) == distributed.size()
    if options.precision != "auto" or not is_everywhere:
        return options.precision == "bf16"
    if options.use_amp:
        return True
    wide = sum(p.numel() for p in network.parameters if p.ndim == 2 and min(p.shape) >= WIDE)
    if wide < WIDE_WEIGHTS or not network.is_streamlined:  # it may use FFTs, which bfloat16 lacks
        return False
    twin = deepcopy(network.model).train()
    with network.same_random_numbers_after():
        plain, short = (
            distributed.total(_seconds(try_step, twin, b), device) for b in (False, True)
        )
    return plain > WORTHWHILE * short


def _seconds(try_step: Step, model: nn.Module, bfloat16: bool) -> float:
    times = []
    for _ in range(3):  # the first warms up
        started = time.perf_counter()
        try_step(model, bfloat16)
        times.append(time.perf_counter() - started)
    return min(times)
