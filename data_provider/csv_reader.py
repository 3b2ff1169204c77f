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
from data_provider.registry import published_name
from data_provider.row_order import first_line, is_counter, is_newest_first
from data_provider.stamps import take_stamps
from data_provider.table import Table

MAX_COLUMNS = 20_000  # the graph has a logit for each pair of channels
MAX_VALUE = 1e30  # larger ones are fill values, and near the end of float32


def read_csv(path: Path, date_format: str | None = None) -> Table:
    frame, layout = read_cells(path)
    file, digest = path.name, checksum(path)
    notes = [f"the text above line {layout.header_line} was skipped as a title"] * layout.title
    dates, utc = take_stamps(frame, file, date_format)
    counters = {name: frame.pop(name) for name in frame.columns if is_counter(frame[name])}
    if counters:
        notes.append(f"left out, as a count of rows or of time: {listing(list(counters))}")
    if frame.columns.empty:
        raise InputError(f"{file} has no column of measurements. Check its separator and names.")
    values = np.column_stack([_numbers(frame[name], layout.decimal, file) for name in frame])
    stamps = None if dates is None else dates.to_numpy()

    # A saved index comes first, and says less about time than any counter after it.
    time = dates if dates is not None else next(reversed(counters.values()), None)
    if time is None:
        _refuse_holes(frame.index, file)
        if len(rising := np.flatnonzero((np.diff(values, axis=0) > 0).all(axis=0))):
            name = frame.columns[int(rising[0])]
            notes.append(f"{name} only rises. If it is the time, name it timestamp")
    elif not published_name(digest):  # published figures take a benchmark row for row
        if is_newest_first(time, file):
            values, stamps = values[::-1], None if stamps is None else stamps[::-1]
            notes.append("the newest row comes first, so the rows were reversed")
        if stamps is not None and (irregular := count_irregular(stamps)):
            notes.append(f"the time step varies in {irregular} place(s); rows are kept as they are")
    columns = tuple(frame.columns)
    return Table(file, columns, values, stamps, digest, utc, tuple(notes), path=path.absolute())


def _refuse_holes(lines: pd.Index, file: str) -> None:
    """Without a time, nothing tells an empty row from a missing measurement."""
    if (before_hole := lines.to_series().diff(-1) < -1).any():
        raise InputError(
            f"{file}, line {first_line(before_hole) + 1} is empty, and there is no time column to "
            "say whether a measurement is missing. Fill the line in, or remove it."
        )


def read_cells(path: Path, *, as_text: bool = False) -> tuple[pd.DataFrame, Layout]:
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
                dtype=str if as_text else None,
            )
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        detail = "a row is too long" if isinstance(error, Warning) else str(error).strip()
        raise InputError(
            f"{path.name} is not a regular table ({detail}). "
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
    if len(bad := column[~(np.abs(values) < MAX_VALUE)]):
        line = bad.index.min()
        needed = f"a number below {MAX_VALUE:g}" if abs(numbers[line]) >= MAX_VALUE else "a number"
        found = "is empty" if pd.isna(bad[line]) else f"holds {str(bad[line])[:40]!r}"
        raise InputError(
            f"{file}, line {line}: column {column.name!r} {found}, where {needed} is needed "
            f"({len(bad):,} such cell(s) in it). Fill in the numbers, or remove the column."
        )
    return values
