"""Whether to train in bfloat16. Evaluation never does."""

import time
from collections.abc import Callable, Sequence

from torch import Tensor

from exp.config.options import Config
from exp.device import has_bfloat16
from exp.training import team

# Only matrix products gain, so a narrow model is not worth a trial.
WIDE, WIDE_WEIGHTS = 256, 10**6
WORTHWHILE = 1.25  # times as fast


def wants_bfloat16(
    config: Config, parameters: Sequence[Tensor], try_step: Callable[[bool], None]
) -> bool:
    """`try_step` makes a training step, in bfloat16 or not, that leaves no trace."""
    device = parameters[0].device
    if config.precision != "auto" or not has_bfloat16(device):
        return config.precision == "bf16"
    if config.use_amp:
        return True
    wide = sum(p.numel() for p in parameters if p.ndim == 2 and min(p.shape) >= WIDE)
    if wide < WIDE_WEIGHTS or config.model_dir:  # those may use what bfloat16 lacks, such as FFTs
        return False
    plain, short = (team.total(_seconds(try_step, each), device) for each in (False, True))
    return plain > WORTHWHILE * short


def _seconds(try_step: Callable[[bool], None], bfloat16: bool) -> float:
    times = []
    for _ in range(3):  # the first warms up
        started = time.perf_counter()
        try_step(bfloat16)
        times.append(time.perf_counter() - started)
    return min(times)
