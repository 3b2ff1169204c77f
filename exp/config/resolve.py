"""From the options that were given to a whole `Config`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from data_provider.errors import InputError, did_you_mean, listing
from data_provider.registry import CUSTOM, DEMO
from exp.config.checkout import checkout_models
from exp.config.declaration import AUTO
from exp.config.options import (
    FILE_OPTIONS,
    FLAT,
    FORECAST_TASK,
    FROM_DATA,
    LONG_TERM_TASK,
    OPTIONS,
    Config,
)
from exp.config.presets import FORECAST_DEFAULTS, preset_options
from exp.config.tslib_flags import AUGMENTATION_FLAGS
from exp.config.yaml_file import read_yaml
from models import model_names


def gather(flags: Mapping[str, Any]) -> dict[str, Any]:
    """All that the user gave: the flags, over the options of their `--config` file."""
    given = dict(flags)
    if flags.get("config"):
        given = read_yaml(Path(flags["config"])) | given
    if asked := [name for name in AUGMENTATION_FLAGS if given.get(name)]:
        raise InputError(f"data augmentation is not supported. Remove --{asked[0]}.")
    if given.get("checkpoint") and given.get("is_training", 1):
        raise InputError(
            "--checkpoint names a checkpoint to test, so it needs --is_training 0. "
            "The folder that training writes to is --checkpoints."
        )
    if given.get("is_training") == 0 and given.get("skip_test"):
        raise InputError("--is_training 0 with --skip_test leaves nothing to do. Remove one.")
    return given


def resolve(given: Mapping[str, Any]) -> Config:
    """What was given, over the data set's preset, over the general one, over the defaults."""
    implied: dict[str, Any] = {"data": CUSTOM} if given.get("data_path") else {}
    if (
        given.get("task_name", FORECAST_TASK if implied and "data" not in given else "")
        == FORECAST_TASK
    ):
        implied |= FORECAST_DEFAULTS
    chosen = implied | dict(given)
    chosen |= _find_model(chosen.get("model", Config.model), chosen.get("model_dir"))
    # A line of TSlib's always has --task_name, and there --target alone changes nothing.
    is_own = chosen.get("data") == CUSTOM and given.get("task_name") != LONG_TERM_TASK
    if chosen.get("target") and is_own:
        chosen.setdefault("features", "MS")
    config = Config.from_dict(preset_options(Config.from_dict(chosen), chosen.get("loss")) | chosen)

    if config.data == DEMO and (config.root_path or config.data_path):
        raise InputError(
            "the demo reads no file. Name a benchmark with --data, or use --data custom."
        )
    if config.data == CUSTOM and not config.data_path:
        raise InputError("--data custom needs a file. Name it with --data_path.")
    if config.layout != Config.layout and config.task_name == LONG_TERM_TASK:
        raise InputError(
            "TSlib's protocol has one series. For --layout long, add --task_name forecast."
        )
    return config if "seq_len" in config.auto else with_label_len(config)


def with_label_len(config: Config) -> Config:
    if config.label_len is None:
        return replace(config, label_len=min(48, config.seq_len))
    if config.label_len > config.seq_len:
        raise InputError(
            f"label_len {config.label_len} is longer than seq_len {config.seq_len}, which it is "
            f"cut from. Use --label_len {config.seq_len} or less, or leave it out."
        )
    return config


def resolve_stored(given: Mapping[str, Any], stored: Mapping[str, Any]) -> Config:
    """A checkpoint's options. Only files, devices and outputs are for the user to choose anew."""
    kept = {name: value for name, value in stored.items() if OPTIONS[name].spec.hashed}
    kept |= {"inverse": False, "data_path": stored["data_path"]}
    if "data_path" not in given and stored["root_path"] and Path(stored["root_path"]).is_dir():
        kept["root_path"] = stored["root_path"]
    free = {}
    if "model" in given:
        given = {**given, "model": _find_model(given["model"], given.get("model_dir"))["model"]}
    for name, value in given.items():
        trained = kept.get(name, OPTIONS[name].default)
        if (
            not OPTIONS[name].spec.hashed
            or name == "inverse"
            or (name in FILE_OPTIONS and name != "columns")
        ):
            free[name] = value
        elif value not in (trained, (trained,)) and not _is_completed(name, value):
            raise InputError(
                f"the checkpoint was trained with {name} {spelled(trained)}, not {spelled(value)}. "
                f"Leave out --{name}: a checkpoint brings its own options."
            )
    if free.get("itr", 1) > 1:
        raise InputError("--checkpoint names a single run. Leave out --itr.")
    if kept["data"] == DEMO and (free.get("root_path") or free.get("data_path")):
        raise InputError("the checkpoint was trained on the demo's data, so it reads no file.")
    return Config.from_dict(kept | free | _find_stored_model(stored, given.get("model_dir")))


def spelled(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _is_completed(name: str, value: Any) -> bool:
    """Whether training may have replaced this value with what it found in a file."""
    if name == "graph_start":
        return value.lower() not in (FROM_DATA, FLAT)
    return name == "enc_in" or (value == AUTO and OPTIONS[name].spec.auto)


def _find_model(name: str, model_dir: str | None) -> dict[str, Any]:
    """The model as its file spells it, and the checkout if that is where it comes from."""
    own = model_names()
    folder = Path(model_dir).expanduser().resolve() if model_dir else None
    theirs = checkout_models(folder) if folder else []
    for names, home in ((theirs, str(folder)), (own, None)):
        if matches := [known for known in names if known.lower() == name.lower()]:
            return {"model": name if name in matches else matches[0], "model_dir": home}
    known = sorted({*own, *theirs})
    hint = did_you_mean(name, known) + " --model_dir runs a TSlib checkout's." * (not model_dir)
    raise InputError(f"--model must be one of {listing(known, 60)}, not {name!r}.{hint}")


def _find_stored_model(stored: Mapping[str, Any], model_dir: str | None) -> dict[str, Any]:
    """A checkpoint never chooses the code to run: only the user names a checkout."""
    model = stored["model"]
    if not stored.get("model_dir"):
        if model not in model_names():
            raise InputError(f"the checkpoint needs models/{model}.py. Add that file, or upgrade.")
        return {"model_dir": None}
    if not model_dir or model not in checkout_models(Path(model_dir).expanduser()):
        raise InputError(
            f"the checkpoint needs {model} from a TSlib checkout, which was {stored['model_dir']}. "
            "Name it with --model_dir."
        )
    return _find_model(model, model_dir)
