"""A table's cells, before anything is made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import pandas as pd

from data_provider.errors import InputError, did_you_mean, listing
from data_provider.names import match
from data_provider.reader.file_format import NONE, says

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    frame: pd.DataFrame  # indexed by line or row
    notes: tuple[str, ...] = ()
    holes: Sequence[int] = ()  # empty lines between rows, which may stand for missing values
    # What the source itself says about its columns.
    index: str | None = None  # a DataFrame's, or an unfolded header
    record_numbers: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # that a folder is partitioned by
    categorical: tuple[str, ...] = ()
    unfolded_from: tuple[pd.Index, Sequence[str]] | None = None  # these lines and columns
    written: Callable[[str], pd.Series] | None = None  # a column before its type was guessed
    _results: dict[object, Any] = field(default_factory=dict, init=False)

    def refusal(self, problem: str, where: pd.Series | None = None) -> InputError:
        """The error for the first row at which `where` holds."""
        if where is None:
            return InputError(f"{self.name}: {problem}")
        place = f"{where.index.name} {where.idxmax()}"
        if self.unfolded_from:
            lines, names = self.unfolded_from
            line, column = divmod(where.index[where.to_numpy()][0], len(names))
            place = f"{lines.name} {lines[line]}, under {names[column]}"
        return InputError(f"{self.name}, {place}: {problem}")

    def named_by(self, flag: str, names: Sequence[str]) -> list[str]:
        """The columns that a flag's value names."""
        found, missing = match(() if says(names, NONE) else names, self.frame.columns)
        if missing:
            hint = did_you_mean(missing[0], self.frame.columns)
            hint = hint or f" It has {listing(list(self.frame.columns))}."
            raise InputError(f"--{flag}: {self.name} has no column {listing(missing)}.{hint}")
        return found

    def having(self, names: Sequence[str]) -> list[str]:
        """These columns, as they are spelled here; none unless all are here."""
        found, missing = match(names, self.frame.columns)
        return [] if missing else found

    def as_written(self, name: str) -> pd.Series:
        """For labels, where 007 is not 7, and NA is a country."""
        return self.written(name).loc[self.frame.index] if self.written else self.frame[name]

    @cached_property
    def texts(self) -> dict[str, str]:
        """The first filled cell of each column of text."""
        names = [name for name, kind in self.frame.dtypes.items() if kind.kind in "OU"]
        first = {str(name): self.frame[name].first_valid_index() for name in names}
        return {n: str(self.frame[n][row]).strip() for n, row in first.items() if row is not None}

    @cached_property
    def numeric(self) -> list[str]:
        return [str(name) for name, kind in self.frame.dtypes.items() if kind.kind in "iuf"]


def as_words(column: pd.Series) -> pd.Series:
    """An empty cell is the empty word. Such a cell makes the parser write whole numbers as 1.0."""
    column = column.convert_dtypes() if column.dtype.kind == "f" else column
    return column.astype(str).str.strip().where(column.notna(), "")


def once(convert: Callable[Concatenate[Sheet, P], T]) -> Callable[Concatenate[Sheet, P], T]:
    """Keeps a conversion's result with its sheet, so that `read` does not repeat `infer`'s work."""

    @wraps(convert)
    def kept(sheet: Sheet, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if (key := (convert, args, *kwargs.items())) not in sheet._results:
            sheet._results[key] = convert(sheet, *args, **kwargs)
        return sheet._results[key]

    return kept
