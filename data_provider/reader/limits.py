"""The most that the reader takes."""

from data_provider.errors import InputError

MAX_COLUMNS = 25_000
MAX_ROWS = 50_000_000
MAX_CELLS = 500_000_000  # 4 GB, at double precision
MAX_BYTES = 4 * 10**9


def check_size(name: str, rows: int = 0, columns: int = 0, size: int = 0, cells: int = 0) -> None:
    shorten = "Keep the newest rows, or resample them to a longer step."
    for count, limit, unit, way_out in (
        (columns, MAX_COLUMNS, "columns", "Keep fewer channels."),
        (rows, MAX_ROWS, "rows", shorten),
        (cells or rows * columns, MAX_CELLS, "cells", shorten),
        (size, MAX_BYTES, "bytes", shorten),
    ):
        if count > limit:
            raise InputError(f"{name} has {count:,} {unit}; the limit is {limit:,}. {way_out}")
