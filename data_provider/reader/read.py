"""Apply a format to a source."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.util import hash_array

from data_provider.errors import listing
from data_provider.names import match
from data_provider.panel import Panel
from data_provider.reader.file_format import GRID_OPTIONS, FileFormat, FileOptions, GridFormat
from data_provider.reader.filling import on_grid, split_roles
from data_provider.reader.folds import unfolded
from data_provider.reader.grid import Values, grid_stamps
from data_provider.reader.infer import infer
from data_provider.reader.markers import remove_markers
from data_provider.reader.numbers import read_numbers, read_words
from data_provider.reader.sources import Source, open_source
from data_provider.reader.stacked import Channels, read_ids
from data_provider.reader.time.stamps import Time, read_time, timed_rows
from data_provider.reader.time.zones import in_zone
from data_provider.registry import published_name
from data_provider.schema import Schema
from data_provider.series import Mask, Series
from data_provider.timeline import Timeline

Data = Path | pd.DataFrame | Source


def load(data: Data, options: FileOptions, trained: FileFormat | None = None) -> Panel:
    """Infer and read.

    A benchmark is taken verbatim, as published figures take it, unless there is a rule for its
    rows. So is a model's own file, if training took it that way.
    """
    source = data if isinstance(data, Source) else open_source(data)
    rules = [options, *([trained.grid] if trained else [])]
    has_rule = any(getattr(each, name) for each in rules for name in GRID_OPTIONS)
    digest, own = source.checksum, trained and trained.verbatim
    verbatim = bool(digest and not has_rule and (published_name(digest) or digest == own))
    return read(source, infer(source, options, trained, verbatim=verbatim))


def read(source: Source, form: FileFormat) -> Panel:
    sheet = timed_rows(unfolded(source.sheet(form.layout), form.fold), form.time)
    columns, grid = form.columns, form.grid
    ids = read_ids(sheet, columns.ids, columns.is_long)
    time = read_time(sheet, form.time, grid.timezone)
    time = time and in_zone(time, grid.timezone, ids.series)

    rows, censored = read_numbers(sheet, columns, form.markers.declared)
    markers = replace(form.markers, codes=()) if form.verbatim else form.markers
    notes = [*sheet.notes, *_notes(form, time, len(ids.labels)), *censored]
    notes += remove_markers(rows, Channels(ids.series, ids.labels, columns.measurements), markers)
    if form.verbatim and time and time.is_dated:
        rows, line = _verbatim(rows, time, grid)
        values, known, _ = split_roles(rows, columns)
        series = Series.single(len(rows))
    else:
        values, known, series, line, more = on_grid(sheet, rows, time, ids, form)
        notes += more
    names = columns.measurements[: columns.n_measured]
    if not columns.is_long:
        names = tuple(Channels(ids.series, ids.labels, names).names)
    if time is None and len(rising := np.flatnonzero((np.diff(values, axis=0) > 0).all(axis=0))):
        notes.append(f"{names[rising[0]]} only rises. If it is the time, use --time_column")

    schema = Schema(
        targets=names,
        known=columns.known,
        static=columns.static,
        ids=columns.ids if columns.is_long else (),
        categories={name: read_words(sheet, name)[1] for name in columns.words},
        calendar=line.calendar,
        is_counted=time is not None and not time.is_dated and grid.has_steps,
    )
    panel = Panel(sheet.name, schema, values, known, series, line, "", tuple(notes), form, names)
    if columns.ids and not columns.is_long:
        panel = _with_absent_series(panel)
    panel = _without_empty_end(panel.select(columns.channels or panel.columns))
    return replace(panel, checksum=source.checksum or _fingerprint(panel), path=source.path)


def _verbatim(values: Values, time: Time, grid: GridFormat) -> tuple[Values, Timeline]:
    """Oldest first, but with any gaps and repeats."""
    stamps = grid_stamps(time, grid)
    rows = slice(None, None, -1 if stamps[0] > stamps[-1] else 1)
    return values[rows], Timeline(
        time.name, stamps[rows], grid.calendar, time.zone, bool(time.zone)
    )


def _without_empty_end(panel: Panel) -> Panel:
    """Rows at the end that have no value at all are neither history nor future."""
    has_value: Mask = ~np.isnan(panel.values).all(axis=1) | ~np.isnan(panel.known).all(axis=1)
    if panel.format.columns.is_long or has_value[-1] or not has_value.any():
        return panel  # where `Panel.history` can tell more
    kept = panel.cut(0, panel.series.extents(has_value)[1])
    return kept.noting(
        f"the last {len(panel) - len(kept):,} row(s) have no value, and were left out"
    )


def _with_absent_series(panel: Panel) -> Panel:
    """A stacked series that is asked for and has no row is empty, or zero if absent rows are."""
    columns, is_zero = panel.format.columns, panel.format.grid.absent == "zero"
    found, absent = match(columns.channels, panel.columns)
    endings = tuple(f"_{name.casefold()}" for name in columns.measurements)
    idle = [name for name in absent if len(endings) == 1 or name.casefold().endswith(endings)]
    if not (found and idle):
        return panel
    note = f"there is no row of {listing(idle)}" + ", so all its values are zero" * is_zero
    known = set(found)
    if unknown := [name for name in panel.columns if name not in known]:
        note += f". The model does not know {listing(unknown)}"
    values = np.pad(
        panel.values, ((0, 0), (0, len(idle))), constant_values=0 if is_zero else np.nan
    )
    schema = replace(panel.schema, targets=(*panel.columns, *idle))
    return replace(panel, schema=schema, file_order=schema.targets, values=values).noting(note)


def _notes(form: FileFormat, time: Time | None, count: int) -> list[str]:
    notes = ["00:00 ends each date's rows, so it was read as 24:00"] * form.time.late_midnights
    if time and time.offsets is not None and not time.zone:
        notes.append("a day of 23 or 25 hours was read as a clock change")
    if count and not form.columns.is_long:
        notes.append(f"the {count:,} series that {listing(form.columns.ids)} names became channels")
    counts = [name for part, name in form.time.parts if part in ("count", "row")]
    counts = [] if form.time.named else counts
    notes += [f"no channel, as a count of rows or of time: {name}" for name in counts]
    return notes + [f"left out, as {why}: {listing(n)}" for why, n in form.columns.left_out.items()]


def _fingerprint(panel: Panel) -> str:
    digest, series = hashlib.sha256(repr(panel.columns).encode()), panel.series
    arrays = [panel.values, panel.time.points.view(np.int64), panel.known]
    if panel.schema.ids:
        arrays += [
            series.lengths,
            series.starts,
            series.static,
            hash_array(series.labels.to_numpy()),
        ]
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()
