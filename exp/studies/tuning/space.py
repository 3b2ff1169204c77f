"""A search space, from YAML: for each option a list of values, or a range `low..high`."""

from pathlib import Path
from typing import Any, NamedTuple

from data_provider.errors import InputError
from exp.config.declaration import AUTO, Option
from exp.config.options import FILE_OPTIONS
from exp.config.presets import PRESETS
from exp.config.yaml_file import open_yaml, option_named

DEFAULT_SPACE = PRESETS / "search.yaml"
# These change what is forecast, or would choose a lucky seed.
FIXED = (
    "model",
    "data",
    *FILE_OPTIONS,
    "features",
    "target",
    "pred_len",
    "inverse",
    "refit",
    "task_name",
    "known",
    "static",
    "holidays",
    "layout",
    "seed",
)


class Range(NamedTuple):
    low: Any
    high: Any


Space = dict[str, Range | list[Any]]


def read_space(path: Path) -> Space:
    with open_yaml(path) as content:
        if not content:
            raise InputError("it names no option. Add a line such as 'dropout: 0..0.5'.")
        return {name: _values(option_named(name), text) for name, text in content.items()}


def _values(option: Option, text: Any) -> Range | list[Any]:
    if option.name in FIXED or not option.spec.hashed or isinstance(option.default, list):
        raise InputError(f"{option.name} cannot be searched. Give it as a flag.")
    if isinstance(text, list) and text:
        return list(dict.fromkeys(option.parse(item) for item in text))
    ends = str(text).split("..")
    if len(ends) == 2 and option.kind in (int, float):
        low, high = (option.parse(end.strip()) for end in ends)
        if not {low, high} & {None, AUTO} and low < high:
            return Range(low, high)
    raise InputError(f"{option.name} needs a list such as [1, 2], or a rising range such as 1..4.")
