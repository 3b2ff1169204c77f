"""Whether to train in bfloat16. Evaluation never does."""

import time
from collections.abc import Callable
from copy import deepcopy

from torch import nn

from exp.device import has_bfloat16
from exp.exp_basic import Exp_Basic
from exp.training import team

# Only matrix products gain, so a narrow model is not worth a trial.
WIDE, WIDE_WEIGHTS = 256, 10**6
WORTHWHILE = 1.25  # times as fast

Step = Callable[[nn.Module, bool], None]


def wants_bfloat16(exp: Exp_Basic, try_step: Step) -> bool:
    """`try_step` trains a given model on one batch, in bfloat16 or not."""
    config, device = exp.config, exp.device
    if config.precision != "auto" or team.total(has_bfloat16(device), device) < team.size():
        return config.precision == "bf16"
    if config.use_amp:
        return True
    wide = sum(p.numel() for p in exp.parameters if p.ndim == 2 and min(p.shape) >= WIDE)
    if wide < WIDE_WEIGHTS or not exp.is_streamlined:  # it may use what bfloat16 lacks, as FFTs
        return False
    twin = deepcopy(exp.model).train()
    with exp.same_random_numbers_after():
        plain, short = (team.total(_seconds(try_step, twin, b), device) for b in (False, True))
    return plain > WORTHWHILE * short


def _seconds(try_step: Step, model: nn.Module, bfloat16: bool) -> float:
    times = []
    for _ in range(3):  # the first warms up
        started = time.perf_counter()
        try_step(model, bfloat16)
        times.append(time.perf_counter() - started)
    return min(times)
