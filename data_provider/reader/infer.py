"""Work out how a source is to be read, or ask."""

from dataclasses import replace
from typing import Any

import numpy as np

from data_provider.errors import listing
from data_provider.names import match, split_names
from data_provider.reader.file_format import (
    LONG,
    NONE,
    ROLES,
    Columns,
    FileFormat,
    FileOptions,
    GridFormat,
)
from data_provider.reader.folds import find_fold, unfolded
from data_provider.reader.grid import grid_stamps
from data_provider.reader.irregular import check_fit, check_rows
from data_provider.reader.markers import declared_markers, find_markers, remove_markers
from data_provider.reader.measurements import find_columns
from data_provider.reader.numbers import read_numbers
from data_provider.reader.resampling import as_recorded
from data_provider.reader.sheet import Sheet
from data_provider.reader.sources import Source
from data_provider.reader.spacing import find_grid
from data_provider.reader.stacked import Channels, find_ids, read_ids
from data_provider.reader.time.columns import find_time
from data_provider.reader.time.stamps import read_time, timed_rows
from data_provider.reader.time.steps import find_calendar
from data_provider.reader.time.zones import check_local, in_zone


def infer(
    source: Source,
    options: FileOptions,
    trained: FileFormat | None = None,
    *,
    verbatim: bool = False,
) -> FileFormat:
    """`trained` is the format of the file that a model learned from.

    Its markers, its calendar and its rules for rows then hold as they are. Only how this file is
    spelled is worked out again, since it may have been saved in another way.
    """
    layout = source.find_layout(options, trained)
    options = _with_lists_split(options, source.sheet(layout))
    fold = find_fold(source.sheet(layout), options, trained)
    sheet = unfolded(source.sheet(layout), fold)
    options = replace(options, time_column=None) if fold else options
    options = _with_stored_ids(options, sheet, trained.columns) if trained else options

    time_format = find_time(sheet, options, trained.time if trained else None)
    sheet = timed_rows(sheet, time_format)
    zone = options.timezone or (trained.grid.timezone if trained else None)
    time = read_time(sheet, time_format, zone)
    ids = tuple(find_ids(sheet, time, options, time_format.columns))
    said = declared_markers(options.na_values, trained.markers if trained else None)
    is_long = options.layout == LONG or bool(options.known or options.static)  # which need that
    columns = Columns(ids, is_long=trained.columns.is_long if trained else is_long)
    form = FileFormat(layout, fold, time_format, columns, said)
    form = replace(form, columns=find_columns(sheet, form, time, options, trained))

    series, labels, _ = read_ids(sheet, ids, columns.is_long)
    channels = Channels(series, labels, form.columns.measurements)
    values, _ = read_numbers(sheet, form.columns, said.declared)
    remove_markers(values, channels, said)
    if not trained:
        markers = find_markers(
            sheet, values, channels, said, may_ask=not verbatim, is_long=columns.is_long
        )
        remove_markers(values, channels, markers)
        form = replace(form, markers=markers)

    form = replace(form, verbatim=source.checksum if verbatim else None)
    values = values[:, : form.columns.n_measured or None]
    if time is not None and verbatim and time.is_dated:
        grid = GridFormat(by_the_wall=not time.zone, local_habits=False)
        calendar = find_calendar(grid_stamps(time, grid))
        return replace(form, grid=replace(grid, calendar=calendar))
    time = None if "row" in dict(time_format.parts) else time  # a saved index only orders rows
    grid = find_grid(sheet, time, series, options, trained.grid if trained else None)
    if time is not None:
        time = in_zone(time, grid.timezone, series)
        check_local(sheet, time, grid, has_value=~np.isnan(values).all(axis=1))
        check = check_fit if trained else check_rows
        check(sheet, values, time, series, grid)
        if grid.recorded and grid.repeats == "sum" and not trained:  # gaps within a period too
            check(sheet, values, time, series, as_recorded(grid))
    return replace(form, grid=grid)


def _with_lists_split(options: FileOptions, sheet: Sheet) -> FileOptions:
    lists = {role: words for role in ROLES if (words := getattr(options, role))}
    split: Any = {role: split_names(words, sheet.frame.columns) for role, words in lists.items()}
    return replace(options, **split)


def _with_stored_ids(options: FileOptions, sheet: Sheet, stored: Columns) -> FileOptions:
    """Training's ids, or none if the file has each channel as a column."""
    is_wide = stored.is_long or bool(sheet.having(options.columns or ()))
    ids = options.id_column or sheet.having(stored.ids) or [NONE] * is_wide
    some, others = match(stored.ids, sheet.frame.columns)
    if stored.is_long and some and others and not options.id_column:
        raise sheet.refusal(f"the id column {listing(others)} is missing. Add it.")
    return replace(options, id_column=ids or None)
