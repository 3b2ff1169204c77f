"""Download benchmarks and verify their checksums."""

from collections.abc import Sequence

from data_provider.download import checksum, fetch
from data_provider.errors import InputError
from data_provider.registry import BENCHMARKS
from exp.cli import command_parser


def main(arguments: Sequence[str]) -> None:
    spelling = {name.lower(): name for name in BENCHMARKS}
    parser = command_parser("download NAME [NAME ...] [--root_path DIR]", __doc__)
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
