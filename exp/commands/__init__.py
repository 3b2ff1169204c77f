"""One file per command, with `main(arguments)`. Each checks its input before it imports torch."""

from argparse import RawDescriptionHelpFormatter

from exp.config.declaration import Limit, Option, Spec
from exp.config.flags import Parser


def command_parser(usage: str, description: str | None, epilog: str | None = None) -> Parser:
    return Parser(
        usage=f"%(prog)s {usage}",
        description=description,
        epilog=epilog,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def count(name: str, text: str, most: int) -> int:
    limit = Limit(f"from 1 to {most:,}", lambda value: 1 <= value <= most)
    return Option(name, int, 1, Spec(limit=limit)).parse(text)
