"""Forecast the last stretches of your own file as if they were still to come, and score each model.
Fits that are finished already are reused."""

from collections.abc import Sequence
from pathlib import Path

from data_provider.errors import InputError
from exp.cli import add_grid_flags, command_parser, existing_file, jobs_at_once
from exp.config.declaration import count
from exp.config.flags import parse_flags
from exp.config.resolve import gather
from exp.failure import RunsFailed
from exp.storage.destination import input_files
from exp.storage.records import BACKTEST
from exp.studies.backtest.entries import DEFAULT_MODELS, entries

EPILOG = """\
Any other flag of a run applies to every model. --itr is the number of seeds.

  %(prog)s backtest --data_path sales.csv --id_column shop --target sales --known promo \\
      --pred_len 28 --windows 6 --models SeasonalNaive Ridge "Ridge --holidays US"
"""
COUNTS = {
    "windows": "Forecast the last N horizons of each series. Unset: 5, or fewer if they are short.",
    "refit_every": "Fit anew every N windows. Unset: only before the first.",
    "season": "The lag of the change that scales SQL and MASE. Unset: --cycle, or the calendar's.",
}


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("backtest --data_path FILE [flags]", __doc__, EPILOG)
    add, several = parser.add_argument, {"nargs": "+", "action": "extend"}
    models = f"Each a name, with its own flags in quotes. Unset: {' '.join(DEFAULT_MODELS)}."
    add("--models", **several, metavar="X", help=models)  # type: ignore[arg-type]
    add("--cutoffs", **several, metavar="TIME", help="The last times seen, in place of --windows.")  # type: ignore[arg-type]
    add("--forecasts", **several, metavar="FILE", help="Score these too, from another tool.")  # type: ignore[arg-type]
    for name, text in COUNTS.items():
        add(f"--{name}", metavar="N", help=text)
    add_grid_flags(parser)
    add("--output", type=Path, default=BACKTEST, metavar="DIR", help="Default: %(default)s.")
    parsed, rest = parser.parse_known_args(arguments)

    at_once, given = jobs_at_once(parsed), gather(parse_flags(rest, vars(parsed)))
    counts = {n: count(n, text) for n in COUNTS if (text := vars(parsed)[n]) is not None}
    config, points = entries(given, parsed.models)
    files = [existing_file("forecasts", text) for text in parsed.forecasts or ()]
    inputs = dict.fromkeys(files, "a --forecasts file")
    for options in (given, *(point.config.to_dict() for point in points)):
        inputs |= input_files(options)

    from exp.storage import summary
    from exp.studies.backtest.jobs import fold_jobs, gathered, run_grid
    from exp.studies.backtest.report import FILES, write_backtest
    from exp.studies.backtest.rolling import Rolling, Schedule
    from exp.studies.backtest.theirs import read_all
    from exp.studies.grid.plan import Plan
    from exp.studies.report.files import report_files

    output, plan = report_files(parsed.output.expanduser(), inputs, FILES), Plan()
    output.check()
    schedule, runs = Schedule(cutoffs=parsed.cutoffs, **counts), sum(p.config.itr for p in points)
    rolling = Rolling.of(config, plan.panel(config), schedule, runs)
    print(f"Data: {summary.describe(rolling.panel)}")
    theirs, notes = read_all(files, rolling)
    for point in points:  # so that a column that one of them lacks stops the command at once
        plan.panel(point.config)
    jobs = fold_jobs(points, rolling)
    results = run_grid(jobs, plan, at_once, parsed.scheduler)
    if not any(results) and not theirs:
        raise InputError(plan.failures[0])
    notes += [f"failed: {failure}" for failure in plan.failures]
    write_backtest(gathered(rolling, jobs, results, theirs, notes), rolling, output)
    if plan.failures:
        raise RunsFailed(
            f"{len(plan.failures)} fit(s) failed, as listed above. The same command retries them."
        )
