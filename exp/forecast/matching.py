"""Another file for a trained model: how to read it, and whether it fits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.reader.file_format import FileOptions
from data_provider.reader.numbers import WAY_OUT
from data_provider.reader.spacing import other_step
from data_provider.splits import Borders
from data_provider.table import Table
from exp.config.options import FILE_OPTIONS
from exp.output.checkpoint import Checkpoint

FAR = 20  # standard deviations of the train rows


def options_for(saved: Checkpoint, given: Mapping[str, Any]) -> FileOptions:
    """The flags `given` for that file, and the model's channels."""
    flags = {name: given[name] for name in FILE_OPTIONS if name in given}
    return replace(FileOptions(**flags), columns=saved.data["columns"])


def matched(saved: Checkpoint, table: Table) -> Table:
    """`table` with the model's columns, if it keeps time as the training data did."""
    if trained := saved.calendar():
        if not table.time.calendar:
            raise InputError(f"the model was trained on dates. Give {table.name} a time column.")
        if table.time.calendar.step != trained.step:
            raise other_step(trained, table.name, table.time.calendar)
    return table.select(saved.data["columns"])


def plausible(saved: Checkpoint, table: Table, rows: int) -> Table:
    """A short file cannot show that a value in its last `rows` is far out, but training can."""
    units, recent, layout = saved.units(), table.values[-rows:], table.format.layout
    if layout and layout.has_unclear_points:
        as_it_is, larger = (np.nansum(np.abs(n * recent - units.mean), axis=0) for n in (1, 1000))
        if len(small := np.flatnonzero(larger < as_it_is)):
            raise InputError(
                f"{table.name}: {table.columns[small[0]]} is about a thousand times smaller than "
                f"in training, so its points may stand between thousands. {WAY_OUT}"
            )
    is_far = np.abs(recent - units.mean) > FAR * units.scale
    return table.noting(
        *(
            f"{table.columns[i]} has {recent[is_far[:, i], i][0]:g}, far outside what the model "
            "learned. Check its unit, --decimal and --na_values"
            for i in np.flatnonzero(is_far.any(axis=0))
        )
    )


def as_trained(saved: Checkpoint, table: Table, borders: Borders) -> Dataset:
    """A matched table, with the model's scaling and clock."""
    return Dataset(table, borders, saved.units(), saved.calendar())
