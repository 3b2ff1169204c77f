"""With no command named: train and test, as TSlib's run.py does."""

from collections.abc import Sequence

from exp.config.flags import parse_flags
from exp.config.resolve import gather, resolve


def main(arguments: Sequence[str]) -> None:
    given = gather(parse_flags(arguments))
    config = None if given.get("checkpoint") else resolve(given)

    from exp import runner

    if config is None:
        runner.run_checkpoint(given)
    else:
        runner.run_seeds(config, given)
