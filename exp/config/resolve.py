"""From the options that were given to a whole `Config`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from data_provider.errors import InputError, did_you_mean
from data_provider.registry import CUSTOM, DEMO
from exp.config.options import OPTIONS, Config
from exp.config.tslib_flags import AUGMENTATION_FLAGS

PRESETS = Path(__file__).parents[2] / "configs"


def read_yaml(path: Path) -> dict[str, Any]:
    """The options in a YAML file."""
    try:
        # Everything stays text until its option's type is known: YAML's own guesses would make a
        # string of 1e-4, and a boolean of a column named NO.
        content = yaml.load(path.read_bytes(), Loader=yaml.BaseLoader) or {}
        if not isinstance(content, dict):
            raise InputError("expected one option per line, such as 'pred_len: 96'.")
        for name in content:
            if name not in OPTIONS:
                raise InputError(f"unknown option {name}.{did_you_mean(name, OPTIONS)}")
        return {name: OPTIONS[name].parse(text) for name, text in content.items()}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def gather(flags: Mapping[str, Any]) -> dict[str, Any]:
    """All that the user gave: the flags, over the options of their `--config` file."""
    given = dict(flags)
    if flags.get("config"):
        given = read_yaml(Path(flags["config"]).expanduser()) | given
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
    implied = {"data": CUSTOM} if given.get("data_path") else {}
    bare = Config.from_dict(implied | dict(given))
    presets: dict[str, Any] = {}
    for name in ("general", bare.preset or bare.data):
        if (path := PRESETS / bare.model / f"{name}.yaml").is_file():
            presets |= read_yaml(path)
    config = Config.from_dict(presets | implied | dict(given))

    if config.data == DEMO and (config.root_path or config.data_path):
        raise InputError(
            "the demo reads no file. Name a benchmark with --data, or use --data custom."
        )
    if config.data == CUSTOM and not config.data_path:
        raise InputError("--data custom needs a file. Name it with --data_path.")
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
    for name, value in given.items():
        trained = kept.get(name, OPTIONS[name].default)
        if not OPTIONS[name].spec.hashed or name in ("inverse", "date_format"):
            free[name] = value
        elif value != trained and name != "enc_in":  # which may count all the file's channels
            raise InputError(
                f"the checkpoint was trained with {name} {trained}, not {value}. "
                f"Leave out --{name}: a checkpoint brings its own options."
            )
    if free.get("itr", 1) > 1:
        raise InputError("--checkpoint names a single run. Leave out --itr.")
    if kept["data"] == DEMO and (free.get("root_path") or free.get("data_path")):
        raise InputError("the checkpoint was trained on the demo's data, so it reads no file.")
    return Config.from_dict(kept | free)
