"""What a run tells the person at the terminal."""

import shlex
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from data_provider.dataset import Dataset
from data_provider.registry import published_name
from data_provider.table import Table
from exp.config.options import Config
from exp.config.season import lacks_its_season
from exp.launcher import program
from exp.output.graph import Graph
from exp.output.records import RESULTS, Record, figure
from exp.output.verdict import repeating, verdict


def print_data(config: Config, data: Dataset) -> None:
    train, val, test = (data.borders.windows(p, *config.lengths) for p in ("train", "val", "test"))
    target = "" if config.features == "M" else f", target {config.target}"
    print(f"Data: {describe(data.table)}{target}")
    print_notes(data_notes(data))
    print(f"Windows: {train:,} train, {val:,} validation, {test:,} test")


def describe(table: Table) -> str:
    time = "no dates"
    if table.time.calendar:
        first, last = table.time.index()[[0, -1]]
        time = f"time step {table.time.calendar}, from {first} to {last}"
    return f"{table.name}, {len(table):,} rows, {len(table.columns)} channel(s), {time}"


def data_notes(data: Dataset) -> list[str]:
    missing = (
        f"{data.missing:,} value(s) are missing ({data.missing / data.table.values.size:.1%}). "
        "As inputs they repeat the last known one, and as targets they do not count"
    )
    return [*data.table.notes, *[missing] * bool(data.missing)]


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}.")


def print_choices(config: Config, names: Collection[str]) -> None:
    """What the options that were left to the data have become."""
    if chosen := [f"--{name} {value}" for name, value in config.to_dict().items() if name in names]:
        print(f"Chosen from the data: {' '.join(chosen)}")


def print_run(record: Record, graph: Graph, leaders: Mapping[str, str]) -> None:
    config = record["config"]
    print(f"\n{config['model']} on {record['data']['name']}, ", end="")
    print(f"{config['seq_len']} -> {config['pred_len']}, {record['seconds']:.1f} s")
    if record["diverged"]:
        print(f"  {divergence(len(record['curves']['val_mse']), record['best_epoch'])}")
    if lacks_its_season(config):
        print(
            f"  Its season of {config['cycle']} rows is longer than the lookback, so it repeats "
            f"the last value where it lacks a row. Use --seq_len {config['cycle']}."
        )
    is_trained = record["curves"]["val_mse"] or record["diverged"]
    epoch = f" ({_kept(record['best_epoch'])})" if is_trained else ""
    print(f"  validation  MSE {record['val_mse']:.4f}{epoch}")
    if record["mse"] is None:
        print("  test        skipped")
    else:
        units = ", in the file's units" * config["inverse"]
        print(f"  test        MSE {figure(record['mse'])}  MAE {figure(record['mae'])}{units}")
        _print_baselines(record)
        print(f"  verdict     {verdict(record)}")
        for level, share in (record["coverage"] or {}).items():
            print(f"  intervals   those of {level}% hold {share:.1%} of the test values")
    if graph and leaders:
        found = sum(max(graph[f], key=graph[f].__getitem__) == leaders[f] for f in leaders)
        print(f"  graph       {found} of {len(leaders)} followers listen most to their true leader")
    print(f"  files       {RESULTS / record['setting']}")


def _print_baselines(record: Record) -> None:
    """Naive and SeasonalNaive, and the best baseline if it is neither."""
    shown = []
    seasons = {"naive": 1, "seasonal": record["season"], "baseline": record["baseline_season"]}
    for key, season in seasons.items():
        errors = f"MSE {figure(record[f'{key}_mse'])}  MAE {figure(record[f'{key}_mae'])}"
        line = f"  {'Naive' if season == 1 else 'seasonal':<12}{errors} ({repeating(season)})"
        shown += [line] * (line not in shown)
    print(*shown, sep="\n")


def divergence(finished_epochs: int, best_epoch: int) -> str:
    return (
        f"Training diverged in epoch {finished_epochs + 1}. The weights of {_kept(best_epoch)} "
        "were kept; try a lower --learning_rate."
    )


def _kept(best_epoch: int) -> str:
    return f"epoch {best_epoch}" if best_epoch else "the fitted start"


def print_next_step(checkpoint: Path, table: Table) -> None:
    if table.path and not published_name(table.checksum):
        file = (
            table.path.relative_to(Path.cwd())
            if table.path.is_relative_to(Path.cwd())
            else table.path
        )
        flags = shlex.join(["--checkpoint", str(checkpoint), "--input", str(file)])
        print(f"\nTo forecast past the file's end:\n  {program()} predict {flags} --level 90")


def print_seeds(records: Sequence[Record]) -> None:
    print(f"\nMean and standard deviation over {len(records)} seeds")
    for title, key in (
        ("validation  MSE", "val_mse"),
        ("test        MSE", "mse"),
        ("test        MAE", "mae"),
    ):
        if None not in (values := [record[key] for record in records]):
            mean, spread = statistics.mean(values), statistics.stdev(values)
            print(f"  {title} {figure(mean)} +/- {spread:.2g}")
    if None not in (errors := [record["mse"] for record in records]):
        print(f"  verdict     {verdict(records[0] | {'mse': statistics.mean(errors)})}")
