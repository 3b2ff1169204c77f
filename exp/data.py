"""The data that a config names, and the options that follow from the data."""

from dataclasses import replace

from data_provider.clock import steps_per_day
from data_provider.csv_reader import read_csv
from data_provider.dataset import Dataset
from data_provider.download import locate
from data_provider.errors import InputError
from data_provider.registry import BENCHMARKS, DEMO
from data_provider.splits import split
from data_provider.synthetic import lead_lag_table
from data_provider.table import Table
from exp.config.options import Config

CYCLES_TO_LEARN_FROM = 7  # with fewer days, a table of one day would learn noise by heart


def read_table(config: Config) -> Table:
    if config.data == DEMO:
        return lead_lag_table()
    path = locate(BENCHMARKS.get(config.data), config.root_path, config.data_path)
    return read_csv(path, config.date_format)


def make_dataset(config: Config, table: Table) -> tuple[Config, Dataset]:
    """Choose the columns, split and scale; and fill in the options that were left to the data."""
    benchmark = BENCHMARKS.get(config.data)
    fixed = benchmark.borders if benchmark else None
    chosen = table.for_features(config.features, config.target, keep_order=bool(fixed))
    channels = len(chosen.columns)
    if config.enc_in not in (None, channels, len(table.columns)):
        raise InputError(
            f"--enc_in is {config.enc_in}, but {table.name} has {len(table.columns)} channels. "
            "Leave it out: it is taken from the file."
        )
    data = Dataset.fit(chosen, split(chosen, fixed, config.seq_len, config.pred_len))
    return replace(
        config,
        target=config.target or chosen.columns[-1],
        enc_in=channels,
        dec_in=config.dec_in or channels,
        c_out=config.c_out or channels,
        cycle=_cycle(config.cycle, data),
    ), data


def _cycle(given: int | None, data: Dataset) -> int:
    if given is None:
        day = steps_per_day(data.time_step)
        return day if data.borders.train >= CYCLES_TO_LEARN_FROM * day else 0
    if given and data.time_step is None:
        raise InputError(
            f"--cycle {given} needs dates to tell the phase, and {data.table.name} has none. "
            "Add a time column, or use --cycle 0."
        )
    return given
