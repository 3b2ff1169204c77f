"""Search for the options with the least validation error, and write them as a --config file.
The same command goes on where it stopped. Test data is never scored."""

from collections.abc import Sequence
from pathlib import Path

from data_provider.errors import InputError
from exp.cli import command_parser, output_file
from exp.config.declaration import count
from exp.config.flags import parse_flags
from exp.config.options import PUBLISHED
from exp.config.resolve import gather, resolve
from exp.failure import require
from exp.storage.destination import input_files
from exp.studies.tuning.space import DEFAULT_SPACE, read_space

EPILOG = """\
Any other flag of a run stays as given. --itr averages each trial over seeds.

  %(prog)s tune --data_path my.csv --pred_len 24 --trials 30 --output tuned.yaml
"""


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("tune [flags]", __doc__, EPILOG)
    add = parser.add_argument
    add("--trials", default="20", metavar="N", help="In all, earlier ones included. Default: 20.")
    add("--space", type=Path, metavar="FILE", help="YAML, with lines such as 'dropout: 0..0.5'.")
    add("--output", metavar="FILE", help="The config to write. Unset: in results/tune/.")
    parsed, rest = parser.parse_known_args(arguments)

    trials = count("trials", parsed.trials, most=100_000)
    given = {"preset": PUBLISHED} | gather(parse_flags(rest, vars(parsed)))
    if not resolve(given).is_training:
        raise InputError("tune trains. Remove --is_training 0.")
    space = read_space(parsed.space or DEFAULT_SPACE)
    if not parsed.space:
        space = {name: values for name, values in space.items() if name not in given}
    inputs = {
        **input_files(given),
        (parsed.space or DEFAULT_SPACE).expanduser(): "the search space",
    }
    output = parsed.output and output_file("output", parsed.output, (".yaml", ".yml"), inputs)
    if output:
        output.check()
    require("optuna", extra="tune")

    from exp.studies.tuning.search import tune

    tune(given, space, trials, output, inputs)
