"""Forecast the rows that follow a file, with their dates and in its units."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from data_provider.errors import InputError
from exp.cli import command_parser, existing_file, given_options, model_files, output_file
from exp.config.flags import add_option
from exp.config.options import FILE_OPTIONS, OPTIONS
from exp.storage.checkpoint_paths import checkpoints_in
from exp.storage.choice import find_checkpoint
from exp.storage.destination import Destination, Inputs
from exp.storage.forecast_files import PLOTS, TABLES, write_plot, write_table

OUTPUT, EFFECTS = "forecast.csv", "effects.csv"
EPILOG = """\
What training settled about its file, such as --na_values, holds for this one too.

  %(prog)s predict --checkpoint checkpoints/<setting> --input my.csv --level 80 90
"""
WHERE = ("model_dir", "pretrained", "threads", "jobs", "scheduler", "gpu_type")
HELP = {
    "pretrained": "A copy of the Chronos weights that the checkpoint names, if those have moved.",
    "level": "Add intervals that hold the true value in this many percent of cases.",
    "quantiles": "Add these quantiles, such as 0.1 0.5 0.9.",
    "layout": "wide gives each series a column. Unset: as in training.",
    "columns": "The targets, or the series, to write and to plot. Unset: all.",
}


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("predict --checkpoint PATH --input FILE [flags]", __doc__, EPILOG)
    add = parser.add_argument
    add("--checkpoint", required=True, metavar="PATH", help="A checkpoint, or its folder.")
    add("--input", required=True, metavar="FILE", help="The history. It may start anywhere.")
    add("--future", metavar="FILE", help="The known inputs for the steps to forecast.")
    add("--output", metavar="FILE", help=f"Unset: {OUTPUT}, unless that is a file of yours.")
    add("--plot", metavar="FILE", help=f"Draw the first series: {', '.join(PLOTS)}.")
    explain = f"Write the effect of each input and neighbour, and a .png of them. Unset: {EFFECTS}."
    add("--explain", nargs="?", const=True, metavar="FILE", help=explain)
    for name in ("level", "quantiles", "layout", *FILE_OPTIONS, *WHERE):
        add_option(parser, OPTIONS[name], **({"help": HELP[name]} if name in HELP else {}))
    add("--use_gpu", nargs="?", const="true", default="false", help="If the model needs one.")
    parsed = parser.parse_args(arguments)
    given = given_options(parsed)
    shown, layout = given.pop("columns", None), given.pop("layout", None)

    runs, source = Path(parsed.checkpoint), existing_file("input", parsed.input)
    plan = existing_file("future", parsed.future) if parsed.future else None
    checkpoint = find_checkpoint(runs, source, given)
    inputs = {**model_files(checkpoint, parsed.output or OUTPUT), source: "the input"}
    inputs |= {plan: "the --future file"} if plan else {}
    output = output_file("output", parsed.output, TABLES, inputs, default=OUTPUT)
    output = replace(output, proof=partial(_is_forecast, runs=runs))
    plot = parsed.plot and output_file("plot", parsed.plot, PLOTS, inputs)
    explained = _effects_files(parsed.explain, inputs) if parsed.explain else []
    destinations = [output, *filter(None, [plot]), *explained]
    if len({destination.path.resolve() for destination in destinations}) < len(destinations):
        raise InputError("--explain would write over --output or --plot. Give it another name.")
    for destination in destinations:
        destination.check()

    from data_provider.reader.sources import parsed_early

    with ThreadPoolExecutor(1) as pool:  # another core parses the file while torch loads
        opened = pool.submit(parsed_early, source, given.get("decimal"), given.get("encoding"))
        from exp.forecast.forecast import Request
        from exp.storage import summary
        from exp.storage.checkpoint import Checkpoint

        saved = Checkpoint.load(checkpoint)
        predictor = saved.predictor(saved.options(given))
    history, future = saved.read(opened.result(), plan, given)
    del opened
    layout = layout or predictor.network.config.layout
    request = Request(given.get("level") or (), given.get("quantiles") or (), layout)
    forecast = predictor.predict(history, future, request.probabilities())
    forecast = forecast.of(shown) if shown else forecast
    frame, notes = forecast.frame(request)
    if explained:
        from exp.forecast.effects import explain as effects_of
        from exp.forecast.effects_plot import draw_effects

        effects = effects_of(predictor, predictor.ahead(history, future), forecast)
    print(f"Model: {checkpoint}")
    print(f"Data: {summary.describe(history)}")
    ignored = ["the model uses no known input, so --future was ignored"] * bool(
        plan and not predictor.schema.known
    )
    summary.tell_notes([*forecast.notes, *notes, *ignored])
    write_table(frame.reset_index(), output)
    times = frame.index.get_level_values(-1)
    print(f"Forecast: {len(frame):,} rows, from {times.min()} to {times.max()}, in {output.path}")
    if plot:
        from exp.forecast.plot import PLOTTED, draw

        write_plot(partial(draw, forecast, request.levels), plot)
        is_cut = len(forecast.mean) * len(forecast.targets) > PLOTTED
        print(f"Plot: {plot.path}" + f", of the first {PLOTTED}. --columns chooses." * is_cut)
    if explained:
        write_table(effects.frame(), explained[0])
        write_plot(partial(draw_effects, effects), explained[1])
        print(f"Effects: {explained[0].path}, and the first few in {explained[1].path}")


def _effects_files(name: str | bool, inputs: Inputs) -> list[Destination]:
    """The table, and beside it the plot, which the user has not named."""
    text = name if isinstance(name, str) else None
    table = output_file("explain", text, TABLES, inputs, default=EFFECTS)
    picture = table.path.with_suffix(PLOTS[0]).name
    return [table, replace(table, names=[picture], is_named=False, is_listed=True)]


def _is_forecast(path: Path, runs: Path) -> bool:
    from exp.storage.migrations.outputs import is_forecast  # which needs numpy

    return is_forecast(path, checkpoints_in(runs))
