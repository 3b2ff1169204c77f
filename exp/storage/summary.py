"""What a run logs about its data, its model and its results."""

import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import get_args

from data_provider.dataset import Dataset
from data_provider.errors import listing
from data_provider.log import log
from data_provider.origins import Origins
from data_provider.panel import Panel
from data_provider.splits import Part
from exp.config.options import Config, is_pretrained
from exp.config.resolve import spelled
from exp.config.season import lacks_its_season
from exp.evaluation.verdict import repeating, verdict
from exp.storage.graph import SHUT_OFF, Graph, each_edge, earned, has_gains, is_shut_off, least_gain
from exp.storage.records import RESULTS, Record, figure
from exp.training import distributed
from exp.training.network import Network

NAMED_EDGES = 3


def tell_data(config: Config, data: Dataset) -> None:
    lengths = config.least_history, config.pred_len
    train, val, test = (len(Origins.of(data, part, *lengths)) for part in get_args(Part))
    target = "" if config.features == "M" else f", target {listing(data.panel.schema.targets)}"
    log.info(f"Data: {describe(data.panel)}{target}")
    tell_notes(data_notes(data))
    log.info(f"Windows: {train:,} train, {val:,} validation, {test:,} test")


def describe(panel: Panel) -> str:
    time = "no dates"
    if panel.time.calendar:
        first, last = panel.time.continued(slice(None, None, max(len(panel.time) - 1, 1))).index()[
            [0, -1]
        ]
        time = f"time step {panel.time.calendar}, from {first} to {last}"
    series = f"{len(panel.series):,} series, " * bool(panel.schema.ids)
    return f"{panel.name}, {series}{len(panel):,} rows, {len(panel.columns)} channel(s), {time}"


def data_notes(data: Dataset) -> list[str]:
    missing = (
        f"{data.missing:,} value(s) are missing ({data.missing / data.panel.values.size:.1%}). "
        "They do not count as targets"
    )
    return [*data.panel.notes, *[missing] * bool(data.missing)]


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        log.info(f"Note: {note}.")


def tell_model(network: Network, unused: Sequence[str]) -> None:
    config, ranks = network.config, distributed.size()
    model = config.model + (f" from {config.model_dir}" if config.model_dir else "")
    place = f"{network.device.type} in {ranks} processes" if ranks > 1 else network.device
    model += f" ({config.pretrained})" if config.model == "Chronos" and config.library else ""
    size = f", {network.size:,} parameters" if config.is_network else ""
    log.info(f"Model: {model}{size}, on {place}, seed {config.seed}")
    if unused:
        log.info(f"Not used by {config.model} in this run: {' '.join(f'--{n}' for n in unused)}")
    tell_notes(network.unheard())


def tell_choices(config: Config, names: Collection[str]) -> None:
    """What the options that were left to the data have become."""
    names = {*names} - (set() if config.has_mixer else {"neighbors"})
    if chosen := [
        f"--{name} {spelled(value)}" for name, value in config.to_dict().items() if name in names
    ]:
        log.info(f"Chosen from the data: {' '.join(chosen)}")


def tell_run(record: Record, graph: Graph, leaders: Mapping[str, str]) -> None:
    config = record["config"]
    tell_leaderboard(record.get("leaderboard", []))
    task = f"{record['data']['name']}, {config['seq_len']} -> {config['pred_len']}"
    log.info(f"\n{config['model']} on {task}, {record['seconds']:.1f} s")
    if record["diverged"]:
        log.info(f"  {divergence(len(record['curves']['val_mse']), record['best_epoch'])}")
    if lacks_its_season(config):
        log.info(
            f"  Its season of {config['cycle']} rows is longer than the lookback, so it repeats "
            f"the last value where it lacks a row. Use --seq_len {config['cycle']}."
        )
    is_trained = record["curves"]["val_mse"] or record["diverged"]
    epoch = f" ({_kept(record['best_epoch'])})" if is_trained else ""
    log.info(f"  validation  MSE {record['val_mse']:.4f}{epoch}")
    if record["mse"] is None:
        log.info("  test        skipped")
    else:
        units = ", in the file's units" * config["inverse"]
        log.info(f"  test        MSE {figure(record['mse'])}  MAE {figure(record['mae'])}{units}")
        _tell_baselines(record)
        if rule := record.get("rule"):
            log.info(f"  in units    {_in_units(record)}")
            log.info(f"  best rule   {_in_units(rule)} ({repeating(rule['season'])})")
        log.info(f"  verdict     {verdict(record)}")
        if config["test_windows"]:
            log.info(
                f"  windows     a sample of {record['windows']:,}; --test_windows sets the most"
            )
        if is_pretrained(config):
            log.info("  pretrained  it may have seen public data, such as the benchmarks")
        for level, share in (record["coverage"] or {}).items():
            log.info(f"  intervals   those of {level}% hold {share:.1%} of the test values")
    if graph and leaders:
        followers = {name: graph[name] for name in leaders if name in graph}
        found = sum(max(row, key=row.__getitem__) == leaders[f] for f, row in followers.items())
        log.info(
            f"  graph       {found} of {len(followers)} followers listen most to their true leader"
        )
    if graph and has_gains(graph):
        _tell_edges(graph)
    if is_shut_off(record):
        log.info(f"  edges       none: {SHUT_OFF}")
    log.info(f"  files       {RESULTS / record['setting']}")


def _tell_edges(graph: Graph) -> None:
    best = sorted(each_edge(earned(graph)), key=lambda edge: -(edge[2].gain or 0))
    total, least = sum(map(len, graph.values())), least_gain(graph)
    log.info(f"  edges       {len(best):,} of {total:,} gain over {least:.0%} on validation")
    for target, source, (_, lag, gain) in best[:NAMED_EDGES]:
        log.info(f"              {source} -> {target}, lag {lag}, gain {gain:.0%}")


def tell_leaderboard(rows: Sequence[Record]) -> None:
    if not rows:
        return
    width = max(len(row["model"]) for row in rows)
    log.info(f"\n{'member':<{width}}  weight  validation SQL  held-out SQL  seconds")
    for row in rows:
        val, held_out = (
            "-" if row[key] is None else figure(row[key], 3) for key in ("val_sql", "held_out_sql")
        )
        seconds = f"{row['seconds']:.1f}" if row["seconds"] else "-"
        numbers = f"{row['weight']:>8.0%}{val:>16}{held_out:>14}{seconds:>9}"
        log.info(f"{row['model']:<{width}}{numbers}  {row['failure'] or ''}".rstrip())
    log.info(
        "SQL is the scaled quantile loss; held-out adds the test rows. A member that errs "
        "differently\nfrom the others can earn a weight in spite of a higher loss."
    )


def _tell_baselines(record: Record) -> None:
    """Naive and SeasonalNaive, and the best baseline if it is neither."""
    shown = []
    seasons = {"naive": 1, "seasonal": record["season"], "baseline": record["baseline_season"]}
    for key, season in seasons.items():
        errors = f"MSE {figure(record[f'{key}_mse'])}  MAE {figure(record[f'{key}_mae'])}"
        line = f"  {'Naive' if season == 1 else 'seasonal':<12}{errors} ({repeating(season)})"
        shown += [line] * (line not in shown)
    log.info("\n".join(shown))


def _in_units(figures: Record) -> str:
    wape = "" if figures["wape"] is None else f"  WAPE {figures['wape']:.1%}"
    return f"scaled quantile loss {figure(figures['sql'])}  MASE {figure(figures['mase'])}{wape}"


def divergence(finished_epochs: int, best_epoch: int) -> str:
    return (
        f"Training diverged in epoch {finished_epochs + 1}. The weights of {_kept(best_epoch)} "
        "were kept; try a lower --learning_rate."
    )


def _kept(best_epoch: int) -> str:
    return f"epoch {best_epoch}" if best_epoch else "the fitted start"


def tell_seeds(records: Sequence[Record]) -> None:
    log.info(f"\nMean and standard deviation over {len(records)} seeds")
    for title, key in (
        ("validation  MSE", "val_mse"),
        ("test        MSE", "mse"),
        ("test        MAE", "mae"),
    ):
        if None not in (values := [record[key] for record in records]):
            mean, spread = statistics.mean(values), statistics.stdev(values)
            log.info(f"  {title} {figure(mean)} +/- {spread:.2g}")
    if records[0]["mse"] is not None:
        keys = ("mse", "sql") if records[0].get("rule") else ("mse",)
        means = {key: statistics.mean(record[key] for record in records) for key in keys}
        log.info(f"  verdict     {verdict(records[0] | means)}")
