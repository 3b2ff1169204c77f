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
from data_provider.table import Table
from exp.config.options import Config
from exp.failure import is_out_of_memory


def loader_options(config: Config, table: Table) -> dict[str, Any]:
    """How TSlib's own loader finds the data. Koopa reads it while it is being built."""
    if not (config.model_dir and table.path):
        return {}
    has_own_split = config.data in BENCHMARKS and BENCHMARKS[config.data].borders
    return {
        "data": config.data if has_own_split else CUSTOM,
        "root_path": str(table.path.parent),
        "data_path": table.path.name,
        "num_workers": 0,
    }


@contextmanager
def checkout_errors(config: Config, *, in_backward: bool = False) -> Iterator[None]:
    """Turn a failure in the checkout's code into one line that says where it was."""
    try:
        yield
    except Exception as error:
        places = [
            f"{frame.filename}, line {frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if config.model_dir and Path(frame.filename).is_relative_to(config.model_dir)
        ]
        if config.model_dir and in_backward:  # its frames are gone by then
            places.append("the backward pass")
        if not places or is_out_of_memory(error):
            raise
        missing = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
        if missing and "." not in missing:
            raise InputError(
                f"{config.model} needs {missing}, which is not installed ({places[-1]}). The "
                "checkout's requirements.txt or README names its package."
            ) from error
        if isinstance(error, AttributeError) and isinstance(error.obj, Namespace):
            raise InputError(
                f"{config.model} reads configs.{error.name} ({places[-1]}), which is no option "
                f"here. Give it as --model_args {error.name}=VALUE."
            ) from error
        reason = " ".join(str(error).split()).rstrip(".")
        reason = re.sub(r"_checkout_\w+\.", "", reason)  # the importer's name for the checkout
        raise InputError(
            f"{config.model} failed in {places[-1]}: {type(error).__name__}: {reason}. Check the "
            "flags against this model's scripts in the checkout."
        ) from error
