"""One file per model: `models/<Name>.py` holds `Model(configs)` and serves `--model <Name>`."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import nn


class Library(NamedTuple):
    """What has to be known of a baseline before its library is imported."""

    module: str
    extra: str  # that installs it
    lookback: int = 0  # the most rows that it takes, if it learns nothing before it forecasts
    by_series: bool = False  # whether it fits each series alone


BLEND = "Auto"
STATISTICS = Library("statsforecast", "stats", lookback=2048, by_series=True)
# In the order in which Auto starts them.
LIBRARIES = {
    "LightGBM": Library("lightgbm", "lightgbm"),
    **dict.fromkeys(("Theta", "Croston", "ETS", "ARIMA"), STATISTICS),
    "Chronos": Library("chronos", "chronos", lookback=8192),
}


def model_files() -> dict[str, Path]:
    """The models in this folder, found without importing them."""
    files = (file for folder in __path__ for file in Path(folder).glob("[!_.]*.py"))
    return dict(sorted((file.stem, file) for file in files))


def model_names() -> list[str]:
    return list(model_files())


def model_class(name: str) -> "type[nn.Module]":
    return importlib.import_module(f"{__name__}.{name}").Model
