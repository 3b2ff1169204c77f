"""Which failures are the user's to put right, and what to tell them."""

import importlib.util

from data_provider.errors import InputError


class RunsFailed(Exception):
    """A grid went to its end, but not every run did."""


def explain(error: BaseException) -> str | None:
    """One line on the cause and the way out. None for a fault in the code."""
    if is_out_of_memory(error):
        return "out of memory. Lower --batch_size, --seq_len or --d_model."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, InputError | OSError | RunsFailed) else None


def is_out_of_memory(error: BaseException) -> bool:
    # torch has no class for a CPU's failed allocation.
    said_so = "can't allocate memory" in str(error) or "out of memory" in str(error)
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and said_so)


def require(module: str, extra: str, who: str = "this") -> None:
    if not importlib.util.find_spec(module):
        raise InputError(
            f'{who} needs {module}. In graphmixer\'s folder, run: pip install ".[{extra}]"'
        )
