"""One file per command, with `main(arguments)`. Each checks its input before it imports torch."""

from argparse import Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_provider.errors import InputError
from exp.config.declaration import count
from exp.config.flags import Parser
from exp.config.options import OPTIONS
from exp.failure import require
from exp.storage.destination import Destination, Inputs
from exp.storage.header import Header


def command_parser(usage: str, description: str | None, epilog: str | None = None) -> Parser:
    return Parser(
        usage=f"%(prog)s {usage}",
        description=description,
        epilog=epilog,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def add_grid_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--jobs", default="1", metavar="N", help="Runs at a time. They share out cores and GPUs.")
    add("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")


def jobs_at_once(parsed: Namespace) -> int:
    jobs = count("jobs", parsed.jobs, most=1024)
    if parsed.scheduler:
        require("distributed", extra="dask")
        if jobs > 1:
            raise InputError("a cluster's workers decide how many runs go at once. Remove --jobs.")
    return jobs


def given_options(parsed: Namespace) -> dict[str, Any]:
    """Those of a command's flags that are options of a run. The checkpoint is the command's own."""
    texts = {name: text for name, text in vars(parsed).items() if name != "checkpoint"}
    return {name: OPTIONS[name].parse(text) for name, text in texts.items() if name in OPTIONS}


def existing_file(flag: str, text: str) -> Path:
    if not (path := Path(text).expanduser()).exists():
        raise InputError(f"there is no file {path}. Check --{flag}.")
    return path


def output_file(
    flag: str,
    text: str | None,
    suffixes: Sequence[str],
    inputs: Inputs,
    default: str = "",
) -> Destination:
    """The file that `--flag` names as `text`, or else the `default` one."""
    path = Path(default if text is None else text).expanduser()
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(
            f"--{flag} must name a file that ends in {' or '.join(suffixes)}, such as "
            f"{path.stem or flag}{suffixes[0]}, and no folder."
        )
    return Destination(
        path.parent,
        [path.name],
        f"name another file with --{flag}",
        inputs,
        is_named=text is not None,
        is_listed=path.name == default,
    )


def model_files(checkpoint: Path, output: str) -> Inputs:
    """A checkpoint and its training file, which may have moved to where `output` is to go."""
    files = {checkpoint: "the checkpoint"}
    if header := Header.read(checkpoint):
        moved = filter(header.was_trained_on, [Path(output).expanduser()])
        files |= dict.fromkeys(filter(None, [header.source, *moved]), "the model's training file")
    return files
