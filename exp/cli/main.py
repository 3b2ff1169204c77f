"""The command line: which command to run, and one line for the user if it fails."""

import importlib
import io
import sys
from collections.abc import Sequence

from data_provider.errors import InputError
from data_provider.log import printing
from exp.config.flags import COMMANDS
from exp.config.launcher import torchrun_processes
from exp.config.process import tune_process
from exp.failure import explain

RESUMING = ("run", "compare", "backtest", "tune")


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        tune_process()
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log file should keep up, in any encoding
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    command = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "run"
    try:
        if command != "run" and torchrun_processes() > 1:
            raise InputError(f"torchrun shares out a single run. Start {command} without it.")
        with printing():
            importlib.import_module(f".{command}", __package__).main(arguments)
    except KeyboardInterrupt:
        return _fail(
            "interrupted." + " The same command goes on from here." * (command in RESUMING), 130
        )
    except Exception as error:
        if not (message := explain(error)):
            raise
        return _fail(message, 2 if isinstance(error, InputError) else 1)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
