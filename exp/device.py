"""Which device a run uses, and what makes it repeatable there."""

import os
import platform
import random
from typing import Any

import numpy as np
import pandas as pd
import torch

from data_provider.errors import InputError
from exp.config.options import Config
from exp.version import __version__


def choose_device(config: Config) -> torch.device:
    """CUDA, else MPS, else the CPU."""
    if config.use_gpu and config.gpu_type != "mps" and torch.cuda.is_available():
        if config.gpu >= (count := torch.cuda.device_count()):
            raise InputError(f"there is no CUDA device {config.gpu}. Use --gpu 0 to {count - 1}.")
        return torch.device("cuda", config.gpu)
    if config.use_gpu and config.gpu_type != "cuda" and torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def make_repeatable(seed: int, device: torch.device) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    if device.type == "cuda":
        # A gather's gradient is otherwise summed in whatever order the threads finish.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)


def describe_environment(device: torch.device) -> dict[str, Any]:
    """What a result depends on besides its options and its data."""
    versions = {"graphmixer": __version__, "python": platform.python_version()}
    versions |= {library.__name__: str(library.__version__) for library in (torch, np, pd)}
    return {"device": device.type, "threads": torch.get_num_threads(), "versions": versions}
