"""What the user says about a file, and all that is then decided about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from data_provider.calendars import Calendar

NONE = "none"  # as a flag's value: there is no such column or marker, so look for none
HEADER = "header"  # as the time column: the times are the columns' names
LONG, WIDE = "long", "wide"  # whether ids make series, or channels of one series
ROLES = ("columns", "target", "known", "static", "id_column")
GRID_OPTIONS = ("timezone", "absent", "repeats", "resample")  # a `GridFormat` keeps them as given


@dataclass(frozen=True)
class FileOptions:
    """The flags of these names."""

    columns: Sequence[str] | None = None  # empty for a file of known inputs alone
    target: Sequence[str] | None = None
    known: Sequence[str] | None = None
    static: Sequence[str] | None = None
    layout: str = WIDE
    na_values: Sequence[str] | None = None
    time_column: Sequence[str] | None = None
    date_format: str | None = None
    timezone: str | None = None
    id_column: Sequence[str] | None = None
    absent: str | None = None
    repeats: str | None = None
    resample: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def asks_for(self, column: str) -> bool:
        """Whether a flag has given it a role already."""
        return column.casefold() in self._named

    @cached_property
    def _named(self) -> set[str]:
        return {name.casefold() for role in ROLES for name in getattr(self, role) or ()}


@dataclass(frozen=True)
class Layout:
    """Where the table lies in a text."""

    encoding: str
    separator: str
    decimal: str | None  # None where no number tells
    names: tuple[str, ...]  # one per field; empty where the header gives none
    header: int  # the line of the names, from 1
    skipped: int  # lines above the first row
    footer: int = 0  # bytes below the last row
    record_numbers: tuple[str, ...] = ()  # the columns that the header declares to be such
    has_unclear_points: bool = False  # as in 1.234, where no number tells
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fold:
    """Time runs along the header."""

    part: str  # what the names are: date, year, month, quarter, time or step
    times: tuple[tuple[str, str | int], ...]  # each column, and its name as that
    kept: tuple[str, ...]  # the columns that tell the lines apart


@dataclass(frozen=True)
class TimeFormat:
    parts: tuple[tuple[str, str], ...] = ()  # what each column holds, and its name; the day first
    named: tuple[str, ...] = ()  # the value of --time_column
    date_format: str | None = None  # strftime's, or a kind of number in `time.dates`
    periods: tuple[int, int] | None = None  # of a day: the first one's number, and their count
    are_ends: bool = False  # of their periods, as 24:00 shows
    late_midnights: bool = False  # 00:00 stands for 24:00

    @property
    def columns(self) -> list[str]:
        return [name for _, name in self.parts]


@dataclass(frozen=True)
class Columns:
    ids: tuple[str, ...] = ()  # they say which series a row belongs to
    measurements: tuple[str, ...] = ()  # the known and the static inputs come last
    channels: tuple[str, ...] = ()  # the ones to keep; none for all
    marks: Mapping[str, str] = field(default_factory=dict)  # decimal, for numbers held as text
    decimal: str | None = None  # the mark that settles 1,234, if the user or the file gave one
    left_out: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by the reason
    known: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # those of the two that are text
    is_long: bool = False  # whether the ids make series, and not channels

    @property
    def n_measured(self) -> int:
        """Of the measurements, those that become channels."""
        return len(self.measurements) - len(self.known) - len(self.static)


@dataclass(frozen=True)
class Markers:
    """What stands for a missing value."""

    declared: tuple[str, ...] = ()  # wherever they are
    codes: tuple[float, ...] = ()  # where they lie outside their channel's range
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by channel or column


@dataclass(frozen=True)
class GridFormat:
    """How rows become evenly spaced steps."""

    calendar: "Calendar | None" = None
    count_step: float | None = None  # of a time without dates
    timezone: str | None = None
    utc_offsets: tuple[int, ...] = ()  # those that the stamps had, in minutes
    by_the_wall: bool = True  # whether the steps are even by the local clock, or else in UTC
    local_habits: bool = True  # or else cycles follow UTC
    absent: str | None = None  # None: there are few, and they are missing
    repeats: str | None = None  # None: there are few, and they are averaged
    resample: str | None = None
    recorded: "Calendar | None" = None  # of the rows before resampling, if they have one

    @property
    def has_steps(self) -> bool:
        """Otherwise the series goes by row number."""
        return bool(self.calendar or self.count_step)


@dataclass(frozen=True)
class FileFormat:
    layout: Layout | None = None  # None for a source whose cells have types
    fold: Fold | None = None
    time: TimeFormat = TimeFormat()
    columns: Columns = field(default_factory=Columns)
    markers: Markers = field(default_factory=Markers)
    grid: GridFormat = GridFormat()
    verbatim: str | None = None  # the checksum of a file that is taken with its gaps and markers

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """From `dataclasses.asdict` of one."""
        from data_provider.calendars import stored_calendar  # only now, so that --help stays quick

        calendars = {key: stored_calendar(stored["grid"][key]) for key in ("calendar", "recorded")}
        return cls(
            stored["layout"] and Layout(**stored["layout"]),
            stored["fold"] and Fold(**stored["fold"]),
            TimeFormat(**stored["time"]),
            Columns(**stored["columns"]),
            Markers(**stored["markers"]),
            GridFormat(**stored["grid"] | calendars),
            stored["verbatim"],
        )


def says(words: Sequence[str] | None, word: str) -> bool:
    """Whether a flag's value is this word alone."""
    return [each.lower() for each in words or ()] == [word]
