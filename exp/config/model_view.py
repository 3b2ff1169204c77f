"""The `configs` that a model is built from, and which of the given options it left unread."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from data_provider.frequency import frequency_letter
from exp.config.options import MIXER, MODEL, OPTIONS, Config
from exp.config.tslib_flags import AUGMENTATION_FLAGS, TSLIB_FLAGS


class ModelConfigs:
    """TSlib's `configs`: all options as attributes that a model may write to. Reads are noted."""

    def __init__(self, config: Config, **extra: Any) -> None:
        # TSlib's embeddings look the frequency up by its letter.
        options = TSLIB_FLAGS | config.to_dict() | {"freq": frequency_letter(config.freq)}
        self._values = deepcopy(options) | extra
        self._read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"there is no option {name!r}")
        self._read.add(name)
        return self._values[name]

    def unread(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that only a model could use, and that this one did not read."""
        return [name for name in names if _is_for_models(name) and name not in self._read]


def _is_for_models(name: str) -> bool:
    if name in TSLIB_FLAGS:
        return name not in AUGMENTATION_FLAGS
    # The runner checks enc_in against the file.
    return OPTIONS[name].spec.group in (MODEL.title, MIXER.title) and name != "enc_in"
