"""The reader's stages, in order."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from data_provider.download import checksum
from data_provider.errors import listing
from data_provider.reader.counters import row_counters
from data_provider.reader.files import open_file
from data_provider.reader.frames import open_frame
from data_provider.reader.grid import fill, find_grid, row_for_row
from data_provider.reader.markers import declared, remove_declared, remove_obvious
from data_provider.reader.numbers import convert_text
from data_provider.reader.reading import Reading, Sheet, match, split_names
from data_provider.reader.stacked import channel_names, take_ids
from data_provider.reader.time_column import take_time
from data_provider.registry import published_name
from data_provider.table import Table


def read_file(path: Path, reading: Reading, sheet: Sheet | None = None) -> Table:
    """`sheet` is the file, if it has been opened already, without `reading.earlier`."""
    if not sheet or (not sheet.decimal and reading.earlier.get("decimal") == ","):
        sheet = open_file(path, reading)
    return replace(_read(sheet, reading, checksum(path)), path=path.absolute())


def read_frame(frame: pd.DataFrame, reading: Reading) -> Table:
    table = _read(open_frame(frame, "the DataFrame"), reading, "")
    content = repr(table.columns).encode(), table.values.tobytes(), table.time.points.tobytes()
    return replace(table, checksum=hashlib.sha256(b"".join(content)).hexdigest())


def _read(sheet: Sheet, reading: Reading, digest: str) -> Table:
    # Published figures take a benchmark row for row.
    is_as_it_is = bool(published_name(digest)) or digest == reading.as_it_is
    if reading.columns:
        reading = replace(reading, columns=split_names(reading.columns, sheet.frame.columns))
    time = take_time(sheet, reading)
    ids = take_ids(sheet, time, reading)
    wanted = _keep_wanted(sheet, reading, is_stacked=ids is not None)
    convert_text(sheet, reading, declared(sheet, reading))
    if counters := row_counters(sheet.frame, reading, 1 if ids is None else ids.nunique()):
        sheet.notes.append(f"left out, as a count of rows: {listing(counters)}")
        sheet.frame = sheet.frame.drop(columns=counters)
    if not (columns := list(sheet.frame.columns)):
        raise sheet.refusal("there is no column of measurements. Check the separator and names.")
    numbers = sheet.frame.to_numpy(np.float64, copy=True)
    remove_declared(numbers, columns, sheet)
    if ids is None and not is_as_it_is:  # before repeated rows are averaged
        remove_obvious(numbers, columns, sheet, reading)

    series = np.zeros(len(numbers), dtype=np.int64)
    if ids is not None:
        series, labels = pd.factorize(ids, sort=True)
        sheet.settled["measurements"], columns = columns, channel_names(list(labels), columns)
        if repeated := [name for name, count in Counter(columns).items() if count > 1]:
            raise sheet.refusal(f"two series would both be {repeated[0]}. Rename a column.")
    grid = row_for_row(time) if is_as_it_is and time else find_grid(sheet, time, series, reading)
    values = fill(sheet, numbers, grid, series)
    if ids is not None:  # each series has a range of its own
        remove_obvious(values, columns, sheet, reading)
    if time is None and len(rising := np.flatnonzero((np.diff(values, axis=0) > 0).all(axis=0))):
        sheet.notes.append(f"{columns[rising[0]]} only rises. If it is the time, use --time_column")

    settled = {"decimal": reading.decimal, **sheet.settled, "count_step": grid.timeline.count_step}
    names, notes = tuple(columns), tuple(sheet.notes)
    table = Table(sheet.name, names, values, grid.timeline, digest, notes, settled, names)
    return table.select(wanted) if wanted else table


def _keep_wanted(sheet: Sheet, reading: Reading, *, is_stacked: bool) -> Sequence[str]:
    """Drop the columns that are not asked for. Gives the channels to choose at the end."""
    names, wanted = sheet.frame.columns, list(reading.columns or ())
    found, missing = match(wanted, names)
    if is_stacked and missing:  # they name channels, which are not there yet
        found, missing = match(reading.earlier.get("measurements", ()), names)
    elif is_stacked:
        wanted = []
    elif missing:
        raise sheet.refusal(
            f"there is no channel {listing(missing)}. It has {listing(list(names))}."
        )
    if found and not missing:
        sheet.frame = sheet.frame.loc[:, names.isin(found)]
    return list(dict.fromkeys(wanted))
