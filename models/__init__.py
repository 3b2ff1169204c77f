"""One file per model: `models/<Name>.py` holds `Model(configs)` and serves `--model <Name>`."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn


def model_files() -> dict[str, Path]:
    """The models in this folder, found without importing them."""
    files = (file for folder in __path__ for file in Path(folder).glob("[!_.]*.py"))
    return dict(sorted((file.stem, file) for file in files))


def model_names() -> list[str]:
    return list(model_files())


def model_class(name: str) -> "type[nn.Module]":
    return importlib.import_module(f"{__name__}.{name}").Model
