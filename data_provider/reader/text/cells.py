"""The lines of a text, and its cells under a layout."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit
from pandas.api.types import is_string_dtype

from data_provider.errors import InputError
from data_provider.reader.file_format import Layout
from data_provider.reader.frames import named
from data_provider.reader.limits import check_size
from data_provider.reader.sheet import Sheet

# The parser reads these itself, which is fast. `numbers` knows more.
USUAL_MISSING = ["", "NA", "NaN", "nan", "N/A", "#N/A", "NULL", "null"]
# Before 3.1, pandas rounds a number's last digit unless it is told not to.
IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
EXACTLY = {} if IS_EXACT else {"float_precision": "round_trip"}


@dataclass
class Text:
    name: str
    content: bytes
    path: Path | None = None  # a file with this content, which pandas can read on several cores
    decimal: str | None = None  # where the source fixes it
    notes: tuple[str, ...] = ()
    has_numbers: bool = True  # or else every cell stays text
    _sheets: dict[Layout, Sheet] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.length = self.content.count(b"\n")
        check_size(self.name, self.length, size=len(self.content))

    def encoding(self, *likely: str) -> str:
        """Latin-1 fits any bytes, so the choice never falls to whichever detector is installed."""
        known = [*likely, "utf-8", "cp1252", "latin-1"]
        return UnicodeDammit(self.content, user_encodings=known).original_encoding or "utf-8"

    def lines(self, encoding: str, start: int = 0, stop: int | None = None) -> Iterator[str]:
        content = io.BytesIO(self.content[start:stop])
        return io.TextIOWrapper(content, encoding, errors="replace", newline="")

    def sheet(self, layout: Layout) -> Sheet:
        key = replace(layout, decimal=layout.decimal or ".", has_unclear_points=False)
        if key not in self._sheets:
            self._sheets = {key: self._sheet(key)}
        return self._sheets[key]

    def irregular(self, detail: str) -> InputError:
        return InputError(
            f"{self.name} is not a regular table ({detail}). "
            "Give every row one cell for each name in the header."
        )

    def _sheet(self, layout: Layout) -> Sheet:
        check_size(self.name, self.length, len(layout.names))
        try:
            frame = self._parse(layout, has_numbers=self.has_numbers)
        except pd.errors.ParserError as error:
            long = re.search(r"fields in (line \d+)", str(error))  # its counts include the spare
            raise self.irregular(f"{long[1]} is too long" if long else str(error).strip()) from None
        frame.index = pd.RangeIndex(len(frame), name="line") + layout.skipped + 1
        if (is_long := frame.iloc[:, -1].notna()).any():
            raise self.irregular(f"line {is_long.idxmax()} is too long")
        holes = []
        if unfilled := set(frame.index[frame.isna().all(axis="columns")]):
            lines = enumerate(self.lines(layout.encoding), start=1)
            text = {n: line.strip("\r\n ") for n, line in lines if n in unfilled}
            empty = [n for n, line in text.items() if not line.strip(f'{layout.separator}" ')]
            frame = frame.drop(index=empty)
            # An empty line is no row of a table with several columns. One of separators could be.
            holes = [n for n in empty if text[n] or len(layout.names) == 1]
            holes = [n for n in holes if len(frame) and frame.index[0] < n < frame.index[-1]]
        frame, notes = named(frame, layout.names, self.name), (*self.notes, *layout.notes)

        def written(name: str) -> pd.Series:
            column = frame[name]
            if name not in layout.names or (is_string_dtype(column) and column.notna().all()):
                return column
            place = layout.names.index(name)
            cells = self._parse(layout, has_numbers=False)[place]
            cells = cells.set_axis(cells.index + layout.skipped + 1).loc[frame.index]
            is_plain = column.dtype.kind == "i" and (column.astype(str) == cells).all()
            return column if is_plain else cells.rename(name)

        numbers = layout.record_numbers
        return Sheet(self.name, frame, notes, holes, record_numbers=numbers, written=written)

    def _parse(self, layout: Layout, *, has_numbers: bool) -> pd.DataFrame:
        """With one more column, for cells past the last name."""
        table = self.content[: len(self.content) - layout.footer]
        with warnings.catch_warnings(action="ignore"):  # `numbers` sees to mixed columns
            return pd.read_csv(  # type: ignore[call-overload]
                self.path if self.path and not layout.footer else io.BytesIO(table),
                compression=None,
                encoding=layout.encoding,
                encoding_errors="replace",
                sep=layout.separator,
                decimal=layout.decimal,
                skiprows=layout.skipped,
                names=range(len(layout.names) + 1),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=USUAL_MISSING if has_numbers else [""],
                dtype=None if has_numbers else str,
                **EXACTLY,
            )
