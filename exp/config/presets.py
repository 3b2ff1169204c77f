"""The options that `configs/` holds for a model and a data set."""

from functools import cache
from pathlib import Path
from typing import Any

from data_provider.errors import InputError, listing
from exp.config.declaration import AUTO, Option
from exp.config.model_options import declared_options
from exp.config.options import FORECAST_TASK, LONG, PUBLISHED, QUANTILE, Config
from exp.config.yaml_file import open_yaml, parse_options

PRESETS = Path(__file__).parents[2] / "configs"
QUANTILE_FILE = "quantile.yaml"
FORECAST_DEFAULTS = {"task_name": FORECAST_TASK, "seq_len": AUTO, "layout": "long", "refit": True}


def usual_value(option: Option) -> str:
    """In words, with the values that the forecast task and the default model's preset give it."""
    general, quantile = (_read(PRESETS / Config.model / f) for f in ("general.yaml", QUANTILE_FILE))
    name, default = option.name, "unset" if option.default is None else option.default
    if name in general or name in quantile or name in declared_options()[Config.model]:
        usual, own = general.get(name, default), quantile.get(name, general.get(name, default))
        words = f"{usual} for {Config.model}" if usual == own else ""
        words = words or f"{usual} for {Config.model}, or {own} in the forecast task"
        is_shared = name not in declared_options()[Config.model]
        return (
            f"{words}, else {default}" if is_shared else words.replace(f" for {Config.model}", "")
        )
    if option.name in FORECAST_DEFAULTS.keys() - {"task_name"}:
        return f"{FORECAST_DEFAULTS[option.name]} in the forecast task, else {option.default}"
    return str(option.default)


def preset_options(config: Config, loss: str | None) -> dict[str, Any]:
    """The model's general preset, then its preset for the data, then any asked for by name.

    `loss` is the one that the user gave. Under Quantile, or in the forecast task unless a
    benchmark's preset is named, a model's preset for quantiles takes the place of them all.
    """
    is_usual = (
        config.task_name == FORECAST_TASK
        and not loss
        and config.preset in (None, "none", PUBLISHED)
    )
    if (is_usual or loss == QUANTILE) and (texts := _read(PRESETS / config.model / QUANTILE_FILE)):
        return parse_options(texts)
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
