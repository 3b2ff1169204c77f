"""The cells of a CSV, Parquet or Excel file."""

import csv
import gzip
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit

from data_provider.errors import InputError
from data_provider.reader.frames import named, open_frame
from data_provider.reader.layout import Layout, find_layout
from data_provider.reader.limits import MAX_BYTES, check_size
from data_provider.reader.reading import Reading, Sheet

# The parser reads these itself, which is fast. `numbers` knows more.
USUAL_MISSING = ["", "NA", "NaN", "nan", "N/A", "#N/A", "NULL", "null"]


def open_file(path: Path, reading: Reading, *, as_text: bool = False) -> Sheet:
    check_size(path.name, size=path.stat().st_size)
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _parquet(path)
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            with _unless_damaged(path), pd.ExcelFile(path, engine="calamine") as book:
                cells = pd.read_excel(book, 0, header=None, dtype=object, na_filter=False)
                sheets = book.sheet_names
            text = cells.to_csv(header=False, index=False, sep="\t")
            sheet = _csv(path.name, text.encode(), Reading(decimal="."), as_text)
            sheet.notes += [f"only the first sheet, {sheets[0]}, was read"] * (len(sheets) > 1)
            return sheet
        case ".gz":
            with _unless_damaged(path), gzip.open(path) as file:
                content = file.read(MAX_BYTES + 1)
            return _csv(path.name, content, reading, as_text)
    return _csv(path.name, path.read_bytes(), reading, as_text, path)


def _parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    with _unless_damaged(path):
        size = parquet.read_metadata(path)
    check_size(path.name, size.num_rows, size.num_columns)
    with _unless_damaged(path):
        frame = pd.read_parquet(path)
    return open_frame(frame, path.name)


@contextmanager
def _unless_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, PermissionError, ImportError):
        raise
    except Exception as error:  # each format's library has errors of its own
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path.name} is damaged, or is no {path.suffix} file ({reason}). Save it again."
        ) from error


def _csv(
    name: str, content: bytes, reading: Reading, as_text: bool, path: Path | None = None
) -> Sheet:
    """pandas can read a `path` that has this content on several cores."""
    check_size(name, rows := content.count(b"\n"), size=len(content))
    encoding = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).original_encoding

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace", newline="")

    try:
        marks = reading.decimal, reading.earlier.get("decimal")
        layout = find_layout(lines, rows, name, *marks, has_numbers=not as_text)
        check_size(name, rows, len(layout.names))
        frame = _parse(path or io.BytesIO(content), encoding, layout, as_text)
    except (pd.errors.ParserError, csv.Error) as error:
        too_long = re.search(r"fields in (line \d+)", str(error))  # its counts include the spare
        raise _irregular(
            name, f"{too_long[1]} is too long" if too_long else str(error).strip()
        ) from None

    frame.index = pd.RangeIndex(len(frame), name="line") + layout.skipped + 1
    if (is_long := frame.iloc[:, -1].notna()).any():
        raise _irregular(name, f"line {is_long.idxmax()} is too long")
    holes = []
    if unfilled := set(frame.index[frame.isna().all(axis="columns")]):
        text = {n: line.strip("\r\n ") for n, line in enumerate(lines(), start=1) if n in unfilled}
        empty = [n for n, line in text.items() if not line.strip(f'{layout.separator}" ')]
        frame = frame.drop(index=empty)
        # An empty line is no row of a table with several columns. One of separators could be.
        holes = [n for n in empty if text[n] or len(layout.names) == 1]
        holes = [n for n in holes if len(frame) and frame.index[0] < n < frame.index[-1]]
    frame, settled = named(frame, layout.names, name), {"unclear_points": layout.has_unclear_points}
    return Sheet(name, frame, layout.decimal, holes, layout.notes, settled)


def _irregular(file: str, detail: str) -> InputError:
    return InputError(
        f"{file} is not a regular table ({detail}). "
        "Give every row one cell for each name in the header."
    )


def _parse(
    source: Path | io.BytesIO, encoding: str | None, layout: Layout, as_text: bool
) -> pd.DataFrame:
    """With one more column, for cells past the last name."""
    # `numbers` sees to mixed columns.
    with warnings.catch_warnings(action="ignore"):
        return pd.read_csv(
            source,
            compression=None,
            encoding=encoding,
            encoding_errors="replace",
            sep=layout.separator,
            decimal=layout.decimal or ".",
            skiprows=layout.skipped,
            names=range(len(layout.names) + 1),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""] if as_text else USUAL_MISSING,
            dtype=str if as_text else None,
        )
