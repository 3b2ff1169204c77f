"""What a run tells the person at the terminal."""

import statistics
from collections.abc import Collection, Mapping, Sequence

from data_provider.dataset import Dataset
from exp.config.options import Config
from exp.output.graph import Graph
from exp.output.records import RESULTS, Record, figure


def print_data(config: Config, data: Dataset) -> None:
    table = data.table
    step = f"time step {data.time_step}" if data.time_step else "no dates"
    train, val, test = (
        data.borders.windows(part, config.seq_len, config.pred_len)
        for part in ("train", "val", "test")
    )
    target = "" if config.features == "M" else f", target {config.target}"
    print(
        f"Data: {table.name}, {len(table):,} rows, {len(table.columns)} channel(s), {step}{target}"
    )
    for note in table.notes:
        print(f"Note: {note}.")
    print(f"Windows: {train:,} train, {val:,} validation, {test:,} test")


def print_choices(config: Config, names: Collection[str]) -> None:
    """What the options that were left to the data have become."""
    if chosen := [f"--{name} {value}" for name, value in config.to_dict().items() if name in names]:
        print(f"Chosen from the data: {' '.join(chosen)}")


def print_run(record: Record, graph: Graph, leaders: Mapping[str, str]) -> None:
    config = record["config"]
    print(f"\n{config['model']} on {record['data']['name']}, ", end="")
    print(f"{config['seq_len']} -> {config['pred_len']}, {record['seconds']:.1f} s")
    kept = f"epoch {record['best_epoch']}" if record["best_epoch"] else "the fitted start"
    if record["diverged"]:
        print(
            f"  Training diverged in epoch {len(record['curves']['val_mse']) + 1}. The weights of "
            f"{kept} were kept; try a lower --learning_rate."
        )
    epoch = f" ({kept})" if record["curves"]["val_mse"] or record["diverged"] else ""
    print(f"  validation  MSE {record['val_mse']:.4f}{epoch}")
    if record["mse"] is None:
        print("  test        skipped")
    else:
        units = ", in the file's units" * config["inverse"]
        print(f"  test        MSE {figure(record['mse'])}  MAE {figure(record['mae'])}{units}")
        naive = f"MSE {figure(record['naive_mse'])}  MAE {figure(record['naive_mae'])}"
        print(f"  Naive       {naive} (repeating the last value)")
    if graph and leaders:
        found = sum(max(graph[f], key=graph[f].__getitem__) == leaders[f] for f in leaders)
        print(f"  graph       {found} of {len(leaders)} followers listen most to their true leader")
    print(f"  files       {RESULTS / record['setting']}")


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
