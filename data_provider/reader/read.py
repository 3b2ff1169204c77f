"""Apply a format to a source."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from data_provider.errors import listing
from data_provider.names import match
from data_provider.reader.file_format import FileFormat, FileOptions
from data_provider.reader.folds import unfolded
from data_provider.reader.grid import fill, grid_notes, grid_stamps, place, timeline
from data_provider.reader.infer import infer
from data_provider.reader.markers import remove_markers
from data_provider.reader.numbers import read_numbers
from data_provider.reader.resampling import incomplete
from data_provider.reader.sources import Source, open_source
from data_provider.reader.stacked import Channels, read_ids
from data_provider.reader.time.stamps import Time, read_time, timed_rows
from data_provider.reader.time.zones import in_zone
from data_provider.registry import published_name
from data_provider.table import Table
from data_provider.timeline import Timeline


def load(
    data: Path | pd.DataFrame | Source,
    options: FileOptions,
    trained: FileFormat | None = None,
    as_it_is: str | None = None,
) -> Table:
    """Infer and read. A benchmark is taken row for row, and so is the file with that checksum."""
    source = data if isinstance(data, Source) else open_source(data)
    digest = source.checksum
    row_for_row = bool(digest and (published_name(digest) or digest == as_it_is))
    return read(source, infer(source, options, trained, row_for_row=row_for_row))


def read(source: Source, form: FileFormat) -> Table:
    sheet = timed_rows(unfolded(source.sheet(form.layout), form.fold), form.time)
    series, ids = read_ids(sheet, form.columns.ids)
    channels, grid = Channels(series, ids, form.columns.measurements), form.grid
    time = read_time(sheet, form.time, grid.timezone)
    time = time and in_zone(time, grid.timezone, series)

    values, notes = read_numbers(sheet, form.columns, form.markers.declared)
    markers = replace(form.markers, codes=()) if form.row_for_row else form.markers
    notes = [
        *sheet.notes,
        *_notes(form, time, ids),
        *notes,
        *remove_markers(values, channels, markers),
    ]
    if form.row_for_row and time and time.is_dated:
        stamps = grid_stamps(time, grid)
        oldest_first = slice(None, None, -1 if stamps[0] > stamps[-1] else 1)
        values, in_utc = values[oldest_first], bool(time.zone)
        line = Timeline(time.name, stamps[oldest_first], grid.calendar, time.zone, in_utc)
    else:
        placed = place(sheet, time, series, grid)
        notes += grid_notes(values, time, placed, series, grid)
        rows, line = values, timeline(time, placed, grid)
        values = fill(sheet, rows, time, placed, series, grid)
        if time and grid.recorded:
            is_partial = incomplete(sheet, rows, time, placed, series, grid) & ~np.isnan(values)
            values = np.where(is_partial, np.nan, values)
            if count := is_partial.any(axis=1).sum():
                notes.append(f"{count:,} period(s) that the rows cover only in part are missing")
    names = tuple(channels.names)
    if time is None and len(rising := np.flatnonzero((np.diff(values, axis=0) > 0).all(axis=0))):
        notes.append(f"{names[rising[0]]} only rises. If it is the time, use --time_column")
    found, absent = match(form.columns.channels, names)
    if found and absent and ids and grid.absent == "zero":  # series that sold nothing of late
        values, names = np.pad(values, ((0, 0), (0, len(absent)))), (*names, *absent)
        notes.append(f"there is no row of {listing(absent)}, so all its values are zero")
        if unknown := [name for name in channels.names if name not in found]:
            notes[-1] += f". The model does not know {listing(unknown)}"

    table = Table(sheet.name, names, values, line, "", tuple(notes), form, names, path=source.path)
    table = table.select(form.columns.channels or names).until_last_value()
    return replace(table, checksum=source.checksum or _fingerprint(table))


def _notes(form: FileFormat, time: Time | None, ids: list[str]) -> list[str]:
    notes = ["00:00 ends each date's rows, so it was read as 24:00"] * form.time.late_midnights
    if time and time.offsets is not None and not time.zone:
        notes.append("a day of 23 or 25 hours was read as a clock change")
    if ids:
        notes.append(
            f"the {len(ids):,} series that {listing(form.columns.ids)} names became channels"
        )
    counts = [name for part, name in form.time.parts if part in ("count", "row")]
    notes += [f"no channel, as a count of rows or of time: {name}" for name in counts]
    return notes + [f"left out, as {why}: {listing(n)}" for why, n in form.columns.left_out.items()]


def _fingerprint(table: Table) -> str:
    content = repr(table.columns).encode(), table.values.tobytes(), table.time.points.tobytes()
    return hashlib.sha256(b"".join(content)).hexdigest()
