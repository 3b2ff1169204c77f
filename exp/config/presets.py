"""The options that `configs/` holds for a model and a data set."""

from functools import cache
from pathlib import Path
from typing import Any

from data_provider.errors import InputError, listing
from exp.config.options import LONG, PUBLISHED, Config
from exp.config.yaml_file import open_yaml, parse_options

PRESETS = Path(__file__).parents[2] / "configs"


def preset_options(config: Config) -> dict[str, Any]:
    """The model's general preset, then its preset for the data, then any asked for by name."""
    name = config.data if config.preset in (None, PUBLISHED, LONG) else config.preset
    folder = PRESETS / config.model
    texts = _read(folder / "general.yaml") | _read(folder / f"{name}.yaml")
    if config.preset in (PUBLISHED, LONG):  # only on request: they change a TSlib line's meaning
        published = _read(PRESETS / PUBLISHED / f"{config.model}.yaml").get(name, {})
        texts |= {key: text for key, text in published.items() if not key.isdigit()}
        texts |= published.get(str(config.pred_len), {})
    if config.preset == LONG:
        if name not in (long := _read(PRESETS / f"{LONG}.yaml")):
            raise InputError(f"--preset long is for {listing(list(long))}. Set --seq_len instead.")
        texts |= {"seq_len": long[name]["seq_len"]} | long[name].get(config.model, {})
    return parse_options(texts)


@cache
def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    with open_yaml(path) as content:
        return content
