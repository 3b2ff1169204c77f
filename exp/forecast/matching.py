"""Another file for a trained model: how to read it, and whether it fits."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from data_provider.clock import BUSINESS_DAY
from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.reader.markers import could_be_markers, marker_note
from data_provider.reader.numbers import WAY_OUT
from data_provider.reader.reading import Reading, is_none
from data_provider.splits import Borders
from data_provider.table import Table
from exp.config.options import FILE_OPTIONS
from exp.output.checkpoint import Checkpoint

FAR = 20  # standard deviations of the train rows


def reading_for(saved: Checkpoint, given: Mapping[str, Any]) -> Reading:
    """With the flags `given` for that file."""
    flags = {name: given[name] for name in FILE_OPTIONS if name in given}
    earlier = saved.reading | {"step": saved.data["time_step"], "utc": saved.data["utc"]}
    return replace(Reading(**flags), columns=saved.data["columns"], earlier=earlier)


def matched(saved: Checkpoint, table: Table) -> Table:
    """`table` with the model's columns, if it keeps time as the training data did."""
    step, time = saved.data["time_step"], table.time
    if step and not time.step:
        raise InputError(f"the model was trained on dates. Give {table.name} a time column.")
    if step and time.in_utc != saved.data["utc"]:
        raise InputError(
            f"the model was trained on dates {'with' if saved.data['utc'] else 'without'} a UTC "
            f"offset. Give {table.name} a time column of the same kind."
        )
    is_daily = (step, time.step) == ("1D", BUSINESS_DAY) and saved.reading.get("row_for_row")
    if step not in (None, time.step) and not is_daily:
        raise _other_step(step, table.name, time.step)
    counts = saved.reading.get("count_step"), time.count_step
    if counts[0] and counts[1] and not math.isclose(counts[0], counts[1], rel_tol=0.02):
        raise _other_step(f"{counts[0]:g}", table.name, f"{counts[1]:g}")
    return table.select(saved.data["columns"])


def plausible(saved: Checkpoint, table: Table, rows: int) -> Table:
    """A short file cannot show that a value in its last `rows` is far out, but training can.

    Markers among those are overwritten in `table`.
    """
    units, recent = saved.units(), table.values[-rows:]
    if table.settled.get("unclear_points"):
        as_it_is, larger = (np.nansum(np.abs(n * recent - units.mean), axis=0) for n in (1, 1000))
        if len(small := np.flatnonzero(larger < as_it_is)):
            raise InputError(
                f"{table.name}: {table.columns[small[0]]} is about a thousand times smaller than "
                f"in training, so its points may stand between thousands. {WAY_OUT}"
            )
    is_far = np.abs(recent - units.mean) > FAR * units.scale
    is_marker = is_far & could_be_markers(recent) & (not is_none(table.settled["na_values"]))
    for i in np.flatnonzero(is_far.any(axis=0)):
        name, column = table.columns[i], table.values[:, i]
        if len(markers := recent[is_marker[:, i], i]):
            note = marker_note(markers[0], [name])
            column[np.isin(column, markers)] = np.nan
        else:
            note = f"{name} has {recent[is_far[:, i], i][0]:g}, far outside what the model learned"
            note += ". Check its unit, --decimal and --na_values"
        table = table.noting(note)
    return table


def as_trained(saved: Checkpoint, table: Table, borders: Borders) -> Dataset:
    """A matched table, with the model's scaling and clock."""
    return Dataset(table, borders, saved.units(), saved.data["time_step"])


def _other_step(trained: object, file: str, found: object) -> InputError:
    return InputError(
        f"the model was trained with the time step {trained}, and that of {file} is {found}. "
        "Resample the file."
    )
