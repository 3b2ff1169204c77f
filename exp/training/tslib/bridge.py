"""What a checkout's model expects of TSlib's runner, and what the user hears if it fails."""

import re
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from data_provider.errors import InputError
from data_provider.registry import BENCHMARKS, CUSTOM
from exp.config.sources import ModelSource
from exp.failure import is_out_of_memory


def loader_options(data: str, path: Path | None) -> dict[str, Any]:
    """How TSlib's own loader finds the data. Koopa reads it while it is being built."""
    if not path:
        return {}
    has_own_split = data in BENCHMARKS and BENCHMARKS[data].borders
    return {
        "data": data if has_own_split else CUSTOM,
        "root_path": str(path.parent),
        "data_path": path.name,
        "num_workers": 0,
    }


@contextmanager
def checkout_errors(source: ModelSource, *, in_backward: bool = False) -> Iterator[None]:
    """Turn a failure in the checkout's code into one line that says where it was."""
    try:
        yield
    except Exception as error:
        places = [
            f"{frame.filename}, line {frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if source.model_dir and Path(frame.filename).is_relative_to(source.model_dir)
        ]
        if source.model_dir and in_backward:  # its frames are gone by then
            places.append("the backward pass")
        if not places or is_out_of_memory(error):
            raise
        missing = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
        if missing and "." not in missing:
            raise InputError(
                f"{source.model} needs {missing}, which is not installed ({places[-1]}). The "
                "checkout's requirements.txt or README names its package."
            ) from error
        if isinstance(error, AttributeError) and isinstance(error.obj, Namespace):
            raise InputError(
                f"{source.model} reads configs.{error.name} ({places[-1]}), which is no option "
                f"here. Give it as --model_args {error.name}=VALUE."
            ) from error
        reason = " ".join(str(error).split()).rstrip(".")
        reason = re.sub(r"_checkout_\w+\.", "", reason)  # the importer's name for the checkout
        raise InputError(
            f"{source.model} failed in {places[-1]}: {type(error).__name__}: {reason}. Check the "
            "flags against this model's scripts in the checkout."
        ) from error
