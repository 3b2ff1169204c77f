"""With no command named: train and test, as TSlib's run.py does."""

from collections.abc import Sequence

from exp.config.flags import parse_flags
from exp.config.resolve import gather, resolve
from exp.launcher import is_follower, torchrun_line, torchrun_processes


def main(arguments: Sequence[str]) -> None:
    given = gather(parse_flags(arguments))
    config = None if given.get("checkpoint") else resolve(given)
    if given.get("use_multi_gpu") and torchrun_processes() == 1:
        line = torchrun_line(arguments, given.get("devices"))
        print(f"Note: this run uses one device. For several, run:\n  {line}")
    if is_follower() and not given.get("is_training", 1):
        return  # the leader tests alone

    from exp import runner

    if config is None:
        runner.run_checkpoint(given)
    else:
        runner.run_seeds(config, given)
