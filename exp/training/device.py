"""Which device a run uses, and what makes it repeatable there."""

import os
import platform
import random
import sys
from typing import Any

import numpy as np
import pandas as pd
import torch

from data_provider.errors import InputError
from exp import __version__
from exp.config.launcher import torchrun_processes
from exp.config.options import DeviceOptions
from exp.training.gpus import usable_gpus


def choose_device(options: DeviceOptions) -> torch.device:
    """CUDA, else the CPU. MPS can give wrong gradients, so the user has to ask for it."""
    alone = torchrun_processes() == 1
    if options.use_gpu and options.gpu_type == "mps":
        return torch.device("mps" if alone and torch.backends.mps.is_available() else "cpu")
    if not options.use_gpu or not (gpus := usable_gpus()):
        return torch.device("cpu")
    if not alone:
        if (place := int(os.environ["LOCAL_RANK"])) >= (count := len(gpus)):
            raise InputError(f"torch can use {count} CUDA devices. Use --nproc_per_node {count}.")
        return torch.device("cuda", gpus[place])
    if options.gpu >= (count := torch.cuda.device_count()):
        raise InputError(f"there is no CUDA device {options.gpu}. Use --gpu 0 to {count - 1}.")
    return torch.device("cuda", options.gpu) if options.gpu in gpus else torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: torch emulates it anywhere, slowly."""
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def make_repeatable(seed: int, device: torch.device) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)  # torch.manual_seed would seed every other GPU too
    if device.type == "mps":
        torch.mps.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
        # A gather's gradient is otherwise summed in whatever order the threads finish.
        torch.set_deterministic_debug_mode("warn")  # its other switch imports the compiler


def random_state(device: torch.device) -> list[Any]:
    """Of the generators that `make_repeatable` seeds, as plain data."""
    legacy: Any = np.random.get_state()
    numpy_state = (legacy[0], legacy[1].tolist(), *legacy[2:])
    own = None if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)
    return [random.getstate(), numpy_state, torch.get_rng_state(), own]


def set_random_state(state: list[Any], device: torch.device) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])
    torch.set_rng_state(state[2])
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(state[3], device)


def reset_peak_memory(device: torch.device) -> None:
    if device.type == "cuda" and torch.cuda.is_initialized():
        torch.cuda.reset_peak_memory_stats(device)


def peak_memory(device: torch.device) -> int | None:
    """In bytes: of tensors on a CUDA device, or else of the whole process."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def describe_environment(device: torch.device) -> dict[str, Any]:
    """What a result depends on besides its options and its data."""
    versions = {"graphmixer": __version__, "python": platform.python_version()}
    versions |= {library.__name__: str(library.__version__) for library in (torch, np, pd)}
    return {"device": device.type, "threads": torch.get_num_threads(), "versions": versions}
