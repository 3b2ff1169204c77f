"""Train and test data sets x models x horizons x seeds, and write a report.
Runs that are finished already are reused."""

from collections.abc import Sequence
from pathlib import Path

from data_provider.errors import InputError
from exp.commands import command_parser, count
from exp.config.flags import parse_flags
from exp.failure import RunsFailed, require
from exp.grid.axes import AXES, DEFAULT_MODELS, Grid
from exp.output.destination import input_files
from exp.output.records import REPORT

EPILOG = """\
Any other flag of a run applies to every model. --itr is the number of seeds.

  %(prog)s compare --data ETTh1 Weather --pred_lens 96 192 --itr 3 \\
      --models Naive DLinear GraphPatchTST "GraphPatchTST --mixer none"
"""
HELP = {
    "data": "Benchmarks, your own files, or demo.",
    "models": f"Each a name, with its own flags in quotes. Unset: {' '.join(DEFAULT_MODELS)}.",
    "pred_lens": "Horizons. Unset: a benchmark's usual four, or else 96.",
}


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("compare [flags]", __doc__, EPILOG)
    for axis in AXES:
        parser.add_argument(f"--{axis}", nargs="+", action="extend", metavar="X", help=HELP[axis])
    add = parser.add_argument
    add("--grid", type=Path, metavar="FILE", help="The same, and other options, as YAML.")
    add("--jobs", default="1", metavar="N", help="Runs at a time. They share out cores and GPUs.")
    add("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    add("--output", type=Path, default=REPORT, metavar="DIR", help="Default: %(default)s.")
    parsed, rest = parser.parse_known_args(arguments)

    jobs = count("jobs", parsed.jobs, most=1024)
    if parsed.scheduler:
        require("distributed", extra="dask")
        if jobs > 1:
            raise InputError("a cluster's workers decide how many runs go at once. Remove --jobs.")
    grid = Grid.of(
        parsed.grid, {axis: vars(parsed)[axis] for axis in AXES}, parse_flags(rest, vars(parsed))
    )
    points = grid.points()

    from exp.grid.compare import compare
    from exp.report.files import report_files

    inputs = {parsed.grid.expanduser(): "the grid"} if parsed.grid else {}
    for options in (grid.shared, *(point.config.to_dict() for point in points)):
        inputs |= input_files(options)
    output = report_files(parsed.output.expanduser(), inputs)

    if failures := compare(grid, points, jobs, parsed.scheduler, output):
        raise RunsFailed(
            f"{failures} run(s) failed, as listed above. The same command retries them."
        )
