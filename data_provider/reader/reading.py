"""What the user says about a file, and what the reader has made of it so far."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timezone, tzinfo
from typing import Any, NamedTuple

import pandas as pd

from data_provider.errors import InputError, did_you_mean, listing

NONE = "none"  # as a flag's value: there is no such column or marker, so look for none


@dataclass(frozen=True)
class Reading:
    """The flags of these names. `earlier` is what was settled for the file that a model learned.

    A recent file may be too short to settle it again. It may also be saved in another way, so
    each of those facts applies only where it fits.
    """

    time_column: Sequence[str] | None = None
    date_format: str | None = None
    id_column: Sequence[str] | None = None
    decimal: str | None = None
    na_values: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    target: str | None = None
    earlier: Mapping[str, Any] = field(default_factory=dict)
    as_it_is: str | None = None  # the checksum of a file that is not to be repaired

    def asks_for(self, column: str) -> bool:
        return column.casefold() in map(str.casefold, (*(self.columns or ()), self.target or ""))


@dataclass
class Sheet:
    """Cells on their way to a table. Each stage takes out its columns, and notes what it did."""

    name: str
    frame: pd.DataFrame  # indexed by line or row
    decimal: str | None = None  # the mark that the file's numbers bear out
    holes: Sequence[int] = ()  # empty lines between rows, which may stand for missing values
    notes: list[str] = field(default_factory=list)
    settled: dict[str, Any] = field(default_factory=dict)  # a later file's `Reading.earlier`
    index: str | None = None  # the column that was a DataFrame's index

    def refusal(self, problem: str, where: pd.Series | None = None) -> InputError:
        """The error for the first row at which `where` holds."""
        place = "" if where is None else f", {where.index.name} {where.idxmax()}"
        return InputError(f"{self.name}{place}: {problem}")

    def chosen(self, flag: str, reading: Reading) -> list[str] | None:
        """The columns that `flag` names now, or named for the earlier file; None if it does not."""
        given = getattr(reading, flag)
        names = given or reading.earlier.get(flag)
        if not names:
            return None
        if is_none(names):
            self.settled[flag] = [NONE]
            return []
        found, missing = match(names, self.frame.columns)
        if missing and given:
            hint = did_you_mean(missing[0], self.frame.columns)
            hint = hint or f" It has {listing(list(self.frame.columns))}."
            raise InputError(f"--{flag}: {self.name} has no column {listing(missing)}.{hint}")
        if missing:
            return None
        self.settled[flag] = found
        return found

    def texts(self) -> dict[str, str]:
        """The first filled cell of each column of text."""
        names = [name for name, kind in self.frame.dtypes.items() if kind.kind in "OU"]
        first = {str(name): self.frame[name].first_valid_index() for name in names}
        return {n: str(self.frame[n][row]).strip() for n, row in first.items() if row is not None}


class Time(NamedTuple):
    name: str
    values: pd.Series  # dates as the clock on the wall shows them, or a count
    offsets: pd.Series | None = None  # from UTC, where the dates have them
    zone: tzinfo | None = None

    @property
    def is_dated(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def instants(self) -> pd.Series:
        return self.values if self.offsets is None else self.values - self.offsets

    def at_offsets(self, offsets: pd.Series | None) -> "Time":
        if offsets is None:
            return self
        newest = offsets.iloc[int(self.values.argmax())]
        return self._replace(offsets=offsets, zone=timezone(newest))


def split_names(words: Sequence[str], names: Iterable[str]) -> Sequence[str]:
    """One word that is none of `names` may be a list with commas."""
    is_list = len(words) == 1 and match(words, names)[1]
    return [name.strip() for name in words[0].split(",")] if is_list else words


def is_none(words: Sequence[str]) -> bool:
    return [word.lower() for word in words] == [NONE]


def match(wanted: Iterable[str], names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Those of `names` that are `wanted`, in any letter case, and the wanted ones that are not."""
    spelling = {name: name for name in names}
    spelling = {name.casefold(): name for name in spelling} | spelling
    found = {word: spelling.get(word, spelling.get(word.casefold())) for word in wanted}
    return [n for n in found.values() if n is not None], [w for w, n in found.items() if n is None]
