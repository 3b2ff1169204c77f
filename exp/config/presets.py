"""The options that `configs/` holds for a model and a data set."""

from functools import cache
from pathlib import Path
from typing import Any

from data_provider.errors import InputError, listing
from exp.config.declaration import AUTO, Option
from exp.config.model_options import declared_options
from exp.config.options import FORECAST_TASK, LONG, PUBLISHED, Config
from exp.config.yaml_file import open_yaml, parse_options

PRESETS = Path(__file__).parents[2] / "configs"
FORECAST_DEFAULTS = {"task_name": FORECAST_TASK, "seq_len": AUTO, "layout": "long", "refit": True}


def usual_value(option: Option) -> str:
    """In words, with the values that the forecast task and the default model's preset give it."""
    preset = _read(PRESETS / Config.model / "general.yaml")
    if option.name in declared_options()[Config.model]:
        return str(preset.get(option.name, option.default))
    if option.name in preset:
        other = "unset" if option.default is None else option.default
        return f"{preset[option.name]} for {Config.model}, else {other}"
    if option.name in FORECAST_DEFAULTS.keys() - {"task_name"}:
        return f"{FORECAST_DEFAULTS[option.name]} in the forecast task, else {option.default}"
    return str(option.default)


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
