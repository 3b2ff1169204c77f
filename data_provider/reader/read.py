"""Apply a format to a source."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from data_provider.calendars import Integers
from data_provider.errors import listing
from data_provider.names import match
from data_provider.reader.file_format import GRID_OPTIONS, FileFormat, FileOptions, GridFormat
from data_provider.reader.folds import unfolded
from data_provider.reader.grid import Values, fill, grid_notes, grid_stamps, place, timeline
from data_provider.reader.infer import infer
from data_provider.reader.markers import remove_markers
from data_provider.reader.numbers import read_numbers
from data_provider.reader.resampling import incomplete
from data_provider.reader.sheet import Sheet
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
    """Infer and read.

    A benchmark is taken row for row, and so is the file with the checksum `as_it_is`, unless there
    is a rule for its rows.
    """
    source = data if isinstance(data, Source) else open_source(data)
    rules = [options, *([trained.grid] if trained else [])]
    has_rule = any(getattr(each, name) for each in rules for name in GRID_OPTIONS)
    digest = source.checksum
    row_for_row = bool(digest and not has_rule and (published_name(digest) or digest == as_it_is))
    return read(source, infer(source, options, trained, row_for_row=row_for_row))


def read(source: Source, form: FileFormat) -> Table:
    sheet = timed_rows(unfolded(source.sheet(form.layout), form.fold), form.time)
    series, ids = read_ids(sheet, form.columns.ids)
    channels, grid = Channels(series, ids, form.columns.measurements), form.grid
    time = read_time(sheet, form.time, grid.timezone)
    time = time and in_zone(time, grid.timezone, series)

    values, censored = read_numbers(sheet, form.columns, form.markers.declared)
    markers = replace(form.markers, codes=()) if form.row_for_row else form.markers
    notes = [*sheet.notes, *_notes(form, time, ids), *censored]
    notes += remove_markers(values, channels, markers)
    if form.row_for_row and time and time.is_dated:
        values, line = _row_for_row(values, time, grid)
    else:
        values, line, more = _on_grid(sheet, values, time, series, grid)
        notes += more
    names = tuple(channels.names)
    if time is None and len(rising := np.flatnonzero((np.diff(values, axis=0) > 0).all(axis=0))):
        notes.append(f"{names[rising[0]]} only rises. If it is the time, use --time_column")

    table = Table(sheet.name, names, values, line, "", tuple(notes), form, names, path=source.path)
    table = _with_idle_series(table) if ids and grid.absent == "zero" else table
    table = table.select(form.columns.channels or names).until_last_value()
    return replace(table, checksum=source.checksum or _fingerprint(table))


def _row_for_row(values: Values, time: Time, grid: GridFormat) -> tuple[Values, Timeline]:
    """Oldest first, but with any gaps and repeats."""
    stamps = grid_stamps(time, grid)
    rows = slice(None, None, -1 if stamps[0] > stamps[-1] else 1)
    return values[rows], Timeline(
        time.name, stamps[rows], grid.calendar, time.zone, bool(time.zone)
    )


def _on_grid(
    sheet: Sheet, rows: Values, time: Time | None, series: Integers, grid: GridFormat
) -> tuple[Values, Timeline, list[str]]:
    placed = place(sheet, time, series, grid)
    values = fill(sheet, rows, time, placed, series, grid)
    notes = grid_notes(rows, time, placed, series, grid)
    if time and grid.recorded:
        is_partial = incomplete(sheet, rows, time, placed, series, grid) & ~np.isnan(values)
        values = np.where(is_partial, np.nan, values)
        if count := is_partial.any(axis=1).sum():
            notes.append(f"{count:,} period(s) that the rows cover only in part are missing")
    return values, timeline(time, placed, grid), notes


def _with_idle_series(table: Table) -> Table:
    """Where absent rows are zeros, so is a stacked series that has no row at all."""
    columns = table.format.columns
    found, absent = match(columns.channels, table.columns)
    endings = tuple(f"_{name.casefold()}" for name in columns.measurements)
    idle = [name for name in absent if len(endings) == 1 or name.casefold().endswith(endings)]
    if not (found and idle):
        return table
    note = f"there is no row of {listing(idle)}, so all its values are zero"
    known = set(found)
    if unknown := [name for name in table.columns if name not in known]:
        note += f". The model does not know {listing(unknown)}"
    names, values = (*table.columns, *idle), np.pad(table.values, ((0, 0), (0, len(idle))))
    return replace(table, columns=names, file_order=names, values=values).noting(note)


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
