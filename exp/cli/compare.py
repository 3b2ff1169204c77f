"""Train and test data sets x models x horizons x seeds, and write a report.
Runs that are finished already are reused."""

from collections.abc import Sequence
from pathlib import Path

from exp.cli import add_grid_flags, command_parser, jobs_at_once
from exp.config.flags import parse_flags
from exp.failure import RunsFailed
from exp.storage.destination import input_files
from exp.storage.records import REPORT
from exp.studies.grid.axes import AXES, DEFAULT_MODELS, Grid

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
    add_grid_flags(parser)
    add("--output", type=Path, default=REPORT, metavar="DIR", help="Default: %(default)s.")
    parsed, rest = parser.parse_known_args(arguments)

    jobs = jobs_at_once(parsed)
    grid = Grid.of(
        parsed.grid, {axis: vars(parsed)[axis] for axis in AXES}, parse_flags(rest, vars(parsed))
    )
    points = grid.points()

    from exp.studies.grid.compare import compare
    from exp.studies.report.files import report_files

    inputs = {parsed.grid.expanduser(): "the grid"} if parsed.grid else {}
    for options in (grid.shared, *(point.config.to_dict() for point in points)):
        inputs |= input_files(options)
    output = report_files(parsed.output.expanduser(), inputs)

    if failures := compare(grid, points, jobs, parsed.scheduler, output):
        raise RunsFailed(
            f"{failures} run(s) failed, as listed above. The same command retries them."
        )
