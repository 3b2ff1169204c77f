"""The command line. It imports torch and pandas only once the options are known to be good."""

import io
import sys
from collections.abc import Sequence

from data_provider.download import checksum, fetch
from data_provider.errors import InputError
from data_provider.registry import BENCHMARKS
from exp.config.flags import Parser, parse_flags
from exp.config.resolve import gather, resolve

OUT_OF_MEMORY = "out of memory. Lower --batch_size, --seq_len or --d_model."


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log file should keep up, in any encoding
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        if arguments[:1] == ["download"]:
            _download(arguments[1:])
        else:
            _experiment(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except MemoryError:
        return _fail(OUT_OF_MEMORY, 1)
    except RuntimeError as error:  # torch has no class for a CPU's failed allocation
        if "can't allocate memory" not in str(error) and "out of memory" not in str(error):
            raise
        return _fail(OUT_OF_MEMORY, 1)
    except KeyboardInterrupt:
        return _fail("interrupted.", 130)
    return 0


def _experiment(arguments: Sequence[str]) -> None:
    given = gather(parse_flags(arguments))
    config = None if given.get("checkpoint") else resolve(given)

    from exp import runner

    if config is None:
        runner.run_checkpoint(given)
    else:
        runner.run_seeds(config, given)


def _download(arguments: Sequence[str]) -> None:
    spelling = {name.lower(): name for name in BENCHMARKS}
    parser = Parser(
        usage="%(prog)s download NAME [NAME ...] [--root_path DIR]",
        description="Download benchmarks and verify their checksums.",
    )
    parser.add_argument(
        "names",
        nargs="+",
        metavar="NAME",
        type=lambda name: spelling.get(name.lower(), name),
        choices=list(BENCHMARKS),
        help="One of: %(choices)s.",
    )
    parser.add_argument(
        "--root_path", metavar="DIR", help="Unset: below $GRAPHMIXER_DATA, or else below dataset/."
    )
    parsed = parser.parse_args(arguments)
    for name in parsed.names:
        path = fetch(BENCHMARKS[name], parsed.root_path)
        if checksum(path) != BENCHMARKS[name].sha256:
            raise InputError(f"{path} is in the way. Move or delete it to download {name}.")
        print(f"{name}: {path}, verified")


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
