"""The CUDA devices that this build of torch can drive, and a task's share of the machine."""

import os
import re
import warnings
from dataclasses import replace
from functools import cache

import torch

from data_provider.log import log
from exp.config.options import Config
from exp.parallel.worker import Share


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


def shared_out(config: Config, share: Share) -> Config:
    """`config` with its share of the cores, and with the GPU whose turn it is."""
    gpu, threads = config.gpu, torch.get_num_threads()
    if "OMP_NUM_THREADS" not in os.environ:  # which is a count for each process already
        threads = max(1, threads // share.places)
    if config.use_gpu and gpu in (gpus := usable_gpus()):
        gpu = gpus[(gpus.index(gpu) + share.place) % len(gpus)]
    return replace(config, threads=config.threads or threads, gpu=gpu)


def _has_kernels(gpu: int) -> bool:
    """Code for sm_80 runs on 8.0 to 8.9, and for compute_80 on all from 8.0. ROCm lists neither."""
    major, minor = torch.cuda.get_device_capability(gpu)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    )
