"""Forecast the rows that follow a file, with their dates and in its units."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from data_provider.errors import InputError
from exp.commands import command_parser, given_options, model_files, output_file
from exp.config.flags import add_option
from exp.config.options import FILE_OPTIONS, OPTIONS
from exp.forecast.files import PLOTS, PLOTTED, TABLES, write_plot, write_table
from exp.output.checkpoint_paths import checkpoints_in
from exp.output.choice import find_checkpoint

OUTPUT = "forecast.csv"
EPILOG = """\
What training settled about its file, such as --na_values, holds for this one too.

  %(prog)s predict --checkpoint checkpoints/<setting> --input my.csv --level 80 90
"""
HELP = {
    "level": "Add intervals that hold the true value in this many percent of cases.",
    "columns": "The channels to write and to plot. Unset: all that the model forecasts.",
}


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("predict --checkpoint PATH --input FILE [flags]", __doc__, EPILOG)
    add = parser.add_argument
    add("--checkpoint", required=True, metavar="PATH", help="A checkpoint, or its folder.")
    add("--input", required=True, metavar="FILE", help="The history. It may start anywhere.")
    add("--output", metavar="FILE", help=f"Unset: {OUTPUT}, unless that is a file of yours.")
    add("--plot", metavar="FILE", help=f"Draw the first {PLOTTED} channels: {', '.join(PLOTS)}.")
    for name in ("level", *FILE_OPTIONS, "model_dir", "threads", "gpu_type"):
        add_option(parser, OPTIONS[name], **({"help": HELP[name]} if name in HELP else {}))
    add(
        "--use_gpu",
        nargs="?",
        const="true",
        default="false",
        help="If the model needs one.",
    )
    parsed = parser.parse_args(arguments)
    given = given_options(parsed)
    shown = given.pop("columns", None)

    runs, source = Path(parsed.checkpoint), Path(parsed.input).expanduser()
    if not source.exists():
        raise InputError(f"there is no file {source}. Check --input.")
    checkpoint = find_checkpoint(runs, source, given)
    inputs = {**model_files(checkpoint, parsed.output or OUTPUT), source: "the input"}
    output = output_file("output", parsed.output, TABLES, inputs, default=OUTPUT)
    output = replace(output, proof=partial(_is_forecast, runs=runs))
    plot = parsed.plot and output_file("plot", parsed.plot, PLOTS, inputs)
    for destination in filter(None, (output, plot)):
        destination.check()

    from data_provider.reader.read import load
    from data_provider.reader.sources import parsed_early

    with ThreadPoolExecutor(1) as pool:  # another core parses the file while torch loads
        opened = pool.submit(parsed_early, source, given.get("decimal"), given.get("encoding"))
        from exp.forecast.predictor import Predictor
        from exp.output import summary
        from exp.output.checkpoint import Checkpoint

        predictor = Predictor(Checkpoint.load(checkpoint), given)
    table = load(opened.result(), predictor.options, predictor.trained)
    forecast = predictor.forecast(table, given.get("level") or ())
    forecast = forecast.of(shown) if shown else forecast
    print(f"Model: {checkpoint}")
    print(f"Data: {summary.describe(table)}")
    summary.print_notes(forecast.all_notes())
    write_table(forecast, output)
    first, last = forecast.values.index[[0, -1]]
    print(f"Forecast: {len(forecast.values):,} rows, from {first} to {last}, in {output.path}")
    if plot:
        write_plot(forecast, plot)
        count = len(forecast.values.columns)
        part = f", of {PLOTTED} channels. --columns chooses." * (count > PLOTTED)
        print(f"Plot: {plot.path}{part}")


def _is_forecast(path: Path, runs: Path) -> bool:
    from exp.output.unlisted import is_forecast  # which needs numpy

    return is_forecast(path, checkpoints_in(runs))
