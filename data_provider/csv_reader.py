"""Read a CSV file into a table, or say which line stands in the way."""

import csv
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.clock import count_irregular
from data_provider.csv_layout import ENCODING, Layout, find_layout
from data_provider.download import checksum
from data_provider.errors import InputError, listing
from data_provider.registry import is_published
from data_provider.stamps import is_counter, is_newest_first, take_stamps
from data_provider.table import Table

MAX_COLUMNS = 20_000  # the graph has a logit for each pair of channels


def read_csv(path: Path, date_format: str | None = None) -> Table:
    frame, layout = _read_frame(path)
    digest = checksum(path)
    notes = []
    stamps = take_stamps(frame, path.name, date_format)

    # Every published figure takes a benchmark row for row, with its gaps and repeats.
    if not is_published(digest):
        counters = [name for name in frame.columns if is_counter(frame[name])]
        if stamps is not None:
            newest_first = is_newest_first(stamps, path.name)
        else:
            newest_first = bool(counters) and frame[counters[-1]].is_monotonic_decreasing
        if newest_first:
            frame, stamps = frame[::-1], None if stamps is None else stamps[::-1]
            notes.append("the newest row comes first, so the rows were reversed")
        if stamps is not None and (irregular := count_irregular(stamps.to_numpy())):
            notes.append(f"the time step varies in {irregular} place(s); rows are kept as they are")
        if counters:
            frame = frame.drop(columns=counters)
            notes.append(f"left out, as a count of rows or of time: {listing(counters)}")
    if frame.columns.empty:
        raise InputError(f"{path.name} has no column of measurements. Check its separator.")

    values = np.column_stack([_numbers(frame[name], layout.decimal, path.name) for name in frame])
    times = None if stamps is None else stamps.to_numpy()
    return Table(path.name, tuple(frame.columns), values, times, digest, tuple(notes))


def _read_frame(path: Path) -> tuple[pd.DataFrame, Layout]:
    """The file's cells, indexed by line number, without empty rows and nameless empty columns."""
    try:
        layout = find_layout(path)
        if len(layout.names) > MAX_COLUMNS:
            raise InputError(
                f"{path.name} has {len(layout.names):,} columns; the limit is {MAX_COLUMNS:,}. "
                "Rows must be time steps and columns channels."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # reported below, by line
            warnings.simplefilter("error", pd.errors.ParserWarning)  # cells would be dropped
            frame = pd.read_csv(
                path,
                encoding=ENCODING,
                sep=layout.separator,
                decimal=layout.decimal,
                skiprows=layout.header_line,
                names=range(len(layout.names)),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
            )
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        raise InputError(
            f"{path.name} is not a regular table ({str(error).strip()}). "
            "Give every row one cell for each name in the header."
        ) from None

    frame.index += layout.header_line + 1
    frame = frame.dropna(how="all")
    if frame.empty:
        raise InputError(f"{path.name} has no rows below its header.")
    used = [i for i, name in enumerate(layout.names) if name or frame[i].notna().any()]
    names = [layout.names[i] or f"Unnamed: {i}" for i in used]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path.name} repeats the column name {listing(repeated)}. Rename one.")
    return frame[used].set_axis(names, axis="columns"), layout


def _numbers(column: pd.Series, decimal: str, file: str) -> NDArray[np.float64]:
    numbers = column
    if not pd.api.types.is_numeric_dtype(column):
        if decimal == ",":  # swapped, so that a point is no decimal mark
            swap = str.maketrans(",.", ".,")
            numbers = column.map(
                lambda cell: cell.translate(swap) if isinstance(cell, str) else cell
            )
        numbers = pd.to_numeric(numbers, errors="coerce")
    values = numbers.to_numpy(dtype=np.float64)
    if len(bad := column[~np.isfinite(values)]):
        line = bad.index.min()
        found = "is empty" if pd.isna(bad[line]) else f"holds {str(bad[line])[:40]!r}"
        raise InputError(
            f"{file}, line {line}: column {column.name!r} {found}, where a number is needed "
            f"({len(bad):,} such cell(s) in it). Fill in the numbers, or remove the column."
        )
    return values
