"""The CUDA devices that this build of torch can drive."""

import re
import warnings
from functools import cache

import torch

from data_provider.log import log


@cache
def usable_gpus() -> tuple[int, ...]:
    """The first call names those that are left out."""
    with warnings.catch_warnings(action="ignore"):  # torch says the same in a dozen lines
        present = range(torch.cuda.device_count())  # also where the driver is too old
        usable = tuple(gpu for gpu in present if torch.cuda.is_available() and _has_kernels(gpu))
    if idle := ", ".join(str(gpu) for gpu in present if gpu not in usable):
        log.warning(
            f"Note: torch {torch.__version__} does not support GPU {idle} or its driver, so a run "
            "that would use it takes the CPU. docs/hardware.md names other builds of torch."
        )
    return usable


def _has_kernels(gpu: int) -> bool:
    """Code for sm_80 runs on 8.0 to 8.9, and for compute_80 on all from 8.0. ROCm lists neither."""
    major, minor = torch.cuda.get_device_capability(gpu)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    )
