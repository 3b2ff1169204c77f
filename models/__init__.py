"""One file per model: `models/<Name>.py` holds `Model(configs)` and serves `--model <Name>`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn


def model_names() -> list[str]:
    """The models in this folder, found without importing them."""
    return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))


def model_class(name: str) -> "type[nn.Module]":
    return importlib.import_module(f"{__name__}.{name}").Model
