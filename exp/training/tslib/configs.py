"""The `configs` that a model is built from, and which of the given options it left unread."""

import ast
from argparse import Namespace
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from data_provider.errors import InputError
from data_provider.offsets import frequency_letter
from exp.config.model_options import declared_options
from exp.config.options import FILE, FORECAST, MODEL, MODEL_OPTIONS, OPTIONS, Config
from exp.config.tslib_flags import AUGMENTATION_FLAGS, TSLIB_FLAGS

HIDDEN = {name for name, o in OPTIONS.items() if o.spec.group in (FILE.title, FORECAST.title)}


class ModelConfigs(Namespace):
    """TSlib's `configs`: all options as attributes that a model may write to. Reads are noted."""

    __slots__ = ("_read",)  # keeps it out of `vars(configs)`

    def __init__(self, config: Config, **extra: Any) -> None:
        self._read: set[str] = set()
        # TSlib's embeddings look the frequency up by its letter.
        options = TSLIB_FLAGS | {name: option.default for name, option in MODEL_OPTIONS.items()}
        options |= config.to_dict() | {"freq": frequency_letter(config.freq)}
        options = {name: value for name, value in options.items() if name not in HIDDEN}
        more = {"in_graphmixer": True, "known_edges": config.known_edges}
        more |= model_arguments(config.model_args, config.model)
        super().__init__(**deepcopy(options) | more | extra)

    def __getattribute__(self, name: str) -> Any:
        if name in OPTIONS:
            self._read.add(name)
        return super().__getattribute__(name)

    def unread(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that only a model could use, and that this one did not read."""
        return [name for name in names if _is_for_models(name) and name not in self._read]


def model_arguments(text: str | None, model: str) -> dict[str, Any]:
    """`--model_args`. A value is a Python literal, or else text."""
    arguments, free = {}, HIDDEN | (MODEL_OPTIONS.keys() - declared_options().get(model, {}).keys())
    for name, equals, value in (word.partition("=") for word in (text or "").split()):
        if not (equals and name.isidentifier()) or name in OPTIONS.keys() - free:
            raise InputError(
                f"--model_args takes name=value for names that are no options here, not {name!r}."
            )
        try:
            arguments[name] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            arguments[name] = value
    return arguments


def _is_for_models(name: str) -> bool:
    if name in TSLIB_FLAGS:
        return name not in AUGMENTATION_FLAGS
    # The runner checks enc_in against the file.
    is_shared = OPTIONS[name].spec.group == MODEL.title
    return (is_shared or name in MODEL_OPTIONS) and name not in ("enc_in", "model_args")
