"""The data that a config names, and the options that follow from the data."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from data_provider.dataset import Dataset
from data_provider.download import locate, named_path
from data_provider.edge_list import read_edges
from data_provider.errors import InputError, listing
from data_provider.names import match
from data_provider.reader.file_format import FileFormat, FileOptions
from data_provider.reader.read import load
from data_provider.registry import BENCHMARKS, DEMO
from data_provider.sensors import without_dead, without_empty
from data_provider.splits import Part, split
from data_provider.synthetic import lead_lag_table
from data_provider.table import Table
from exp.auto.effort import with_effort
from exp.config.options import FILE_OPTIONS, FLAT, FROM_DATA, Config
from exp.config.season import check_season

CYCLES_TO_LEARN_FROM = 7  # with fewer days, a table of one day would learn noise by heart


def read_table(
    config: Config,
    options: FileOptions | None = None,
    trained: FileFormat | None = None,
    as_it_is: str | None = None,
) -> Table:
    """`options` take the place of those in `config`. The rest is for `load`."""
    if config.data == DEMO:
        return lead_lag_table().select(config.columns) if config.columns else lead_lag_table()
    path = locate(BENCHMARKS.get(config.data), config.root_path, config.data_path)
    return load(path, options or file_options(config), trained, as_it_is)


def file_options(config: Config) -> FileOptions:
    return FileOptions(**{name: getattr(config, name) for name in ("target", *FILE_OPTIONS)})


def absolute_location(config: Config) -> dict[str, str]:
    """The data's folder and file, so that a checkpoint finds them from any working directory."""
    file = named_path(config.root_path, config.data_path).absolute()
    if config.data_path and file.exists():
        return {"root_path": str(file.parent), "data_path": file.name}
    return {"root_path": str(named_path(config.root_path).absolute())} if config.root_path else {}


def make_dataset(config: Config, table: Table, *, keep_all: bool = False) -> Dataset:
    """Choose the columns, split and scale. `keep_all` is for a model whose channels are set."""
    benchmark = BENCHMARKS.get(config.data)
    fixed = benchmark.borders if benchmark else None
    needed = [*(config.columns or ()), *filter(None, [config.target])]
    if config.columns and config.target and match([config.target], table.columns)[1]:
        raise InputError(
            f"--target {config.target} is none of {listing(table.columns)}. Add it to --columns."
        )
    chosen = table if keep_all else without_empty(table, needed)
    chosen = chosen.for_features(config.features, config.target, keep_order=bool(fixed))
    if config.enc_in not in (None, len(chosen.columns), len(table.columns)):
        raise InputError(
            f"--enc_in is {config.enc_in}, but {table.name} has {len(table.columns)} channels. "
            "Leave it out: it is taken from the file."
        )
    borders = split(chosen, fixed, config.seq_len, config.pred_len)
    if not keep_all:
        needed += chosen.columns[-1:] if config.features != "M" else ()
        chosen = without_dead(chosen, borders, needed)
    data = Dataset.fit(chosen, borders)
    _check_targets(config, data)
    return data


def _check_targets(config: Config, data: Dataset) -> None:
    parts: dict[Part, str] = {"train": "learn from", "val": "validate on", "test": "test on"}
    for part, purpose in parts.items() if data.missing else ():
        is_used = part != "test" or not config.skip_test
        rows = data.borders.rows(part, context=config.seq_len)
        if is_used and not len(data.scored_starts(rows, *config.lengths, config.targets)):
            raise InputError(
                f"{data.table.name} has no value to {purpose}: the targets in those rows are "
                "missing. Choose another --target, or cut the file to the time that has values."
            )


def complete(config: Config, data: Dataset) -> Config:
    """Fill in the options that were left to the data."""
    check_season(config)
    columns = data.table.columns
    config = replace(
        with_effort(_with_known_edges(config, columns), data),
        target=config.target or columns[-1],
        enc_in=len(columns),
        dec_in=config.dec_in or len(columns),
        c_out=config.c_out or len(columns),
        cycle=daily_cycle(data) if config.cycle is None else config.cycle,
    )
    if config.auto & {"cycle", "use_norm"}:
        from exp.auto.shape import with_shape  # which needs torch

        config = with_shape(config, data)
    return replace(config, auto=frozenset())


def _with_known_edges(config: Config, columns: Sequence[str]) -> Config:
    """The edges take their file's place in the options, so that they decide the run's name."""
    if config.graph_start.lower() in (FROM_DATA, FLAT):
        return replace(config, graph_start=config.graph_start.lower())
    if config.checkpoint or len(columns) == 1:  # the graph is in the weights, or there is none
        return config
    edges = read_edges(Path(config.graph_start).expanduser(), columns)
    digest = hashlib.sha256(repr(edges).encode()).hexdigest()[:10]
    return replace(config, graph_start=f"{len(edges)} edges, {digest}", known_edges=edges)


def daily_cycle(data: Dataset) -> int:
    day = data.calendar.per_day() if data.calendar else 0
    return day if data.borders.train >= CYCLES_TO_LEARN_FROM * day else 0
