"""Names in a CSV file stay text: a leading apostrophe keeps a spreadsheet from running one."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(name: str) -> str:
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name


def from_text(cell: str) -> str:
    return cell.removeprefix("'")


def write_csv(frame: "pd.DataFrame", path: Path | BinaryIO, *, header: bool = True) -> None:
    """Its names and its cells of text stay text."""
    frame = frame.copy(deep=False)
    for name in (name for name, kind in frame.dtypes.items() if kind.kind in "OU"):
        texts = (cell for cell in frame[name].unique() if isinstance(cell, str))
        if risky := {cell: as_text(cell) for cell in texts if cell != as_text(cell)}:
            frame[name] = frame[name].astype(object).replace(risky)
    frame.rename(columns=as_text).to_csv(path, index=False, header=header, float_format="%.12g")
