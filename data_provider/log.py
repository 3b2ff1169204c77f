"""What the library has to say. The command line prints it, and so does `verbose=True`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger("graphmixer")


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage())  # to whatever stdout is by then


@contextmanager
def printing() -> Iterator[None]:
    """Within it, the log goes to the standard output, and nowhere else."""
    before = log.handlers, log.level, log.propagate
    log.handlers, log.propagate = [_Printer()], False
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.handlers, level, log.propagate = before
        log.setLevel(level)


def progress_bar(title: str, total: int) -> Any:
    """It shows on a terminal only, and only while the log does."""
    from tqdm import tqdm

    is_shown = log.isEnabledFor(logging.INFO)
    return tqdm(desc=title, total=total, leave=False, disable=None if is_shown else True)


@contextmanager
def silenced() -> Iterator[None]:
    """For the many small fits within a search or a backtest."""
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before
