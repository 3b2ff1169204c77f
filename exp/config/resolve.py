"""From the options that were given to a whole `Config`."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from data_provider.errors import InputError, did_you_mean, listing
from data_provider.registry import CUSTOM, DEMO
from exp.config.checkout import checkout_models
from exp.config.declaration import AUTO
from exp.config.flags import entry_flags
from exp.config.options import (
    FILE_OPTIONS,
    FLAT,
    FORECAST_TASK,
    FROM_DATA,
    LONG_TERM_TASK,
    OPTIONS,
    QUANTILE,
    ZERO_SHOT_TASK,
    Config,
)
from exp.config.presets import FORECAST_DEFAULTS, preset_options
from exp.config.tslib_flags import AUGMENTATION_FLAGS
from exp.config.yaml_file import read_yaml
from exp.failure import require
from models import BLEND, LIBRARIES, model_names

TSLIB_PRETRAINED = {"chronos2": "amazon/chronos-2", "chronos": "amazon/chronos-bolt-base"}
SAME_FOR_MEMBERS = (*FILE_OPTIONS, "task_name", "data", "root_path", "data_path", "features")
SAME_FOR_MEMBERS += ("target", "pred_len", "known", "static", "holidays", "layout", "refit")
FOR_MEMBERS = (*SAME_FOR_MEMBERS, "seed", "preset", "use_gpu", "gpu", "gpu_type")


def gather(flags: Mapping[str, Any]) -> dict[str, Any]:
    """All that the user gave: the flags, over the options of their `--config` file."""
    given = dict(flags)
    if flags.get("config"):
        given = read_yaml(Path(flags["config"])) | given
    if given.get("task_name") == ZERO_SHOT_TASK:
        given = _zero_shot(given)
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


def _zero_shot(given: Mapping[str, Any]) -> dict[str, Any]:
    """TSlib's line for a pretrained model, as a run of Chronos with the weights that it means."""
    name = given.get("model", "Chronos2")
    if not (weights := TSLIB_PRETRAINED.get(name.lower())):
        raise InputError(
            f"--task_name {ZERO_SHOT_TASK} runs --model Chronos2 or Chronos, not {name!r}. "
            f"Other models take --task_name {LONG_TERM_TASK}."
        )
    ours = {"task_name": LONG_TERM_TASK, "model": "Chronos", "is_training": 1}
    return {"pretrained": weights} | {n: v for n, v in given.items() if n != "model_dir"} | ours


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
    if not config.is_network:
        config = replace(config, loss=QUANTILE)
    if config.is_slow and config.task_name == FORECAST_TASK and "test_windows" not in given:
        config = replace(config, auto=config.auto | {"test_windows"})
    if config.is_blend:
        config = replace(config, members=tuple(map(_spelled_member, config.members or _usual())))
        if "member_flags" not in given:  # as text, since Auto fills these options in for itself
            own = {
                n: getattr(config, n)
                for n in ("seq_len", "cycle", "seasons")
                if n not in config.auto
            }
            flags = " ".join(f"--{n} {spelled(v)}" for n, v in own.items() if v is not None)
            config = replace(config, member_flags=flags or None)
        member_configs(config)  # so that a wrong one stops the command at once
    _check_installed(config)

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


def member_configs(config: Config) -> dict[str, Config]:
    """Auto's models, by their entries. They share its options on the data, and have their own."""
    shared = {name: getattr(config, name) for name in FOR_MEMBERS}
    shared = {name: value for name, value in shared.items() if value is not None}
    if config.data == CUSTOM:
        shared.setdefault("data_path", "-")  # for a frame
    members = {}
    for entry in config.members or ():
        try:
            own = entry_flags(f"{BLEND} {config.member_flags or ''}") | entry_flags(entry)
            if fixed := [name for name in own if name in SAME_FOR_MEMBERS]:
                raise InputError(f"--{fixed[0]} is Auto's own. Give it outside the quotes.")
            if own["model"] == BLEND or own.get("model_dir"):
                raise InputError("Auto blends the other models in models/. Remove this one.")
            weights = {"pretrained": config.pretrained, "revision": config.revision}
            if takes_blends_weights(entry):
                own = {name: value for name, value in weights.items() if value} | own
            members[entry] = resolve(shared | gather(own))
        except InputError as error:
            raise InputError(f"the member {entry!r}: {error}") from None
    return members


def takes_blends_weights(member: str) -> bool:
    """Whether Auto's --pretrained and --revision are those of this entry."""
    flags = entry_flags(member)
    return flags["model"] == "Chronos" and not flags.keys() & {"pretrained", "revision"}


def _usual() -> list[str]:
    installed = [name for name, library in LIBRARIES.items() if find_spec(library.module)]
    return [Config.model, *(name for name in installed if name != "Chronos")]


def _spelled_member(entry: str) -> str:
    name, _, flags = entry.strip().partition(" ")
    return f"{_find_model(name, None, 'each of --members')['model']} {flags}".strip()


def _check_installed(config: Config) -> None:
    if config.library:
        require(config.library.module, config.library.extra, config.model)
    if config.scheduler:
        require("distributed", "dask", "--scheduler")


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
            or name in ("inverse", "pretrained")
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
    config = Config.from_dict(kept | free | _find_stored_model(stored, given.get("model_dir")))
    _check_installed(config)
    return config


def spelled(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _is_completed(name: str, value: Any) -> bool:
    """Whether training may have replaced this value with what it found in a file."""
    if name == "graph_start":
        return value.lower() not in (FROM_DATA, FLAT)
    return name == "enc_in" or (value == AUTO and OPTIONS[name].spec.auto)


def _find_model(name: str, model_dir: str | None, flag: str = "--model") -> dict[str, Any]:
    """The model as its file spells it, and the checkout if that is where it comes from."""
    own = model_names()
    folder = Path(model_dir).expanduser().resolve() if model_dir else None
    theirs = checkout_models(folder) if folder else []
    for names, home in ((theirs, str(folder)), (own, None)):
        if matches := [known for known in names if known.lower() == name.lower()]:
            return {"model": name if name in matches else matches[0], "model_dir": home}
    known = sorted({*own, *theirs})
    hint = did_you_mean(name, known) + " --model_dir runs a TSlib checkout's." * (not model_dir)
    raise InputError(f"{flag} must be one of {listing(known, 60)}, not {name!r}.{hint}")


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
