"""Which columns hold the time, and how they spell it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from data_provider.names import match
from data_provider.reader.counters import MAYBE_TIME, TIME, names_time, saved_indices
from data_provider.reader.file_format import HEADER, NONE, FileOptions, TimeFormat, says
from data_provider.reader.labels import SAMPLED_COLUMNS, explaining, recurring, series_of
from data_provider.reader.sheet import Sheet
from data_provider.reader.text.patterns import is_word
from data_provider.reader.time import dates, parts
from data_provider.reader.time.stamps import (
    OF_THE_DAY,
    read_time,
    timed_rows,
    with_late_midnights,
)

TIME_NAME = re.compile(r"date|datum|date[ _]?time|time|time[ _]?stamp|ds|month|quarter", re.I)
TIME_WORD = re.compile(
    r"(^|[^a-z])((date|unix)?time(stamp)?|date|datum|zeit|epoch|unix|ts|yyyymm(dd)?)($|[^a-z])"
    r"|^(ds|dt|t|day|period|ym|(year[ _]?)?(month|week))$|_at$"
)
TIME_OF_DAY = re.compile(r"\d\d?([:h]\d\d.*|\.\d\d\.\d\d| ?[ap]\.?m\.?)", re.I)
HOUR_24 = r"(?:^|\d[ T])24:00|^1 day, 0:"
SAMPLE = 1000  # rows

Parts = list[tuple[str, str]]


def find_time(sheet: Sheet, options: FileOptions, trained: TimeFormat | None) -> TimeFormat:
    """The user's columns; else training's, if they are here; else those that the file shows."""
    stored = trained or TimeFormat()
    named = options.time_column or (stored.named if _has(sheet, stored.named) else ())
    if not options.time_column and (same := sheet.having(stored.columns)):
        kinds = dict(zip(same, dict(stored.parts), strict=True))
        day = [(part, name) for name, part in kinds.items() if part in OF_THE_DAY]
        finer = [name for name, part in kinds.items() if part not in (*OF_THE_DAY, "half")]
    elif named:
        day, finer = _split(sheet, sheet.named_by("time_column", named))
    else:
        day, finer = _day_columns(sheet, options) or _count(sheet, options), []
    form, is_named = TimeFormat(tuple(day), tuple(named)), bool(named or finer)
    if not day:
        if not named and not trained:
            _refuse_named_rows(sheet)
        return form

    sheet = timed_rows(sheet, form)
    if day[0][0] == "date" or (day[0][0] != "year" and day[0][1] not in sheet.numeric):
        spelling = dates.find_format(sheet, day[0][1], options.date_format, stored.date_format)
        part = "count" if day[0][1] in sheet.numeric and not spelling else "date"
        form = replace(form, parts=((part, day[0][1]),), date_format=spelling)
    if form.parts[0][0] in ("count", "row"):
        if finer:
            raise sheet.refusal(f"column {day[0][1]!r} holds no dates. Name those first.")
        return form
    if not is_named and (stamps := _stamps(sheet, form)).equals(stamps.dt.normalize()):
        finer = _finer_columns(sheet, options, form.columns)
    for name, place in zip(finer, parts.CLOCK, strict=False):
        if not is_named and _is_measured(name, _stamps(sheet, form), sheet, options, form):
            break
        form = _with_finer(form, sheet, name, place, stored)
    is_late = _has_late_midnights(_stamps(sheet, form))
    are_ends = is_late or stored.are_ends or _has_hour_24(sheet, form)
    return replace(form, are_ends=are_ends, late_midnights=is_late)


def dated_columns(sheet: Sheet, options: FileOptions) -> list[str]:
    """Those with a date in their first cell."""
    dated = [str(name) for name, kind in sheet.frame.dtypes.items() if kind.kind == "M"]
    clocks = _clocks(sheet)
    dated += [n for n, cell in sheet.texts.items() if n not in clocks and dates.is_date(cell)]
    return dated + [name for name in sheet.numeric if _holds_numbered_dates(name, sheet, options)]


def _has(sheet: Sheet, named: Sequence[str]) -> bool:
    return says(named, NONE) or bool(sheet.having(named))


def _stamps(sheet: Sheet, form: TimeFormat) -> pd.Series:
    time = read_time(sheet, form, None)
    assert time
    return time.values


def _split(sheet: Sheet, names: list[str]) -> tuple[Parts, list[str]]:
    """The user's columns: those of the day, and those of the time of day."""
    frame = sheet.frame
    if not (names[1:] and names[0] in sheet.numeric and frame[names[0]].max() < 10_000):
        return [("date", name) for name in names[:1]], names[1:]
    way: Sequence[str] = parts.DAY
    if parts.is_named(names[1], "quarter") or sheet.texts.get(names[1], "").startswith("Q"):
        way = ("year", "quarter")
    elif parts.is_named(names[1], "week") and names[1] in sheet.numeric:
        way = ("year", parts.week_part(frame[names[0]], frame[names[1]]))
    elif parts.is_named(names[1], "day_of_year") or _exceeds(sheet, names[1], 53):
        way = ("year", "day_of_year")
    return list(zip(way, names, strict=False)), names[len(way) :]


def _exceeds(sheet: Sheet, name: str, most: int) -> bool:
    return name in sheet.numeric and sheet.frame[name].max() > most


def _day_columns(sheet: Sheet, options: FileOptions) -> Parts:
    frame, found = sheet.frame, parts.find(sheet, options)
    dated = dated_columns(sheet, options)
    if "day" in found and "month" not in found and _exceeds(sheet, found["day"], 31):
        found.setdefault("day_of_year", found["day"])
    day = parts.day_parts(found)
    if day and all(frame[name].nunique() == 1 for name in dated if name not in sheet.numeric):
        return day
    if dated:
        return [("date", _likeliest(dated, sheet, options))]
    # These are read to say what is wrong with them, or in the user's format.
    clocks = set(_clocks(sheet))
    texts = {name: cell for name, cell in sheet.texts.items() if name not in clocks}
    dated = [name for name, cell in texts.items() if dates.DATE_LIKE.match(cell)]
    dated += filter(TIME_NAME.fullmatch, sheet.texts)
    if options.date_format:
        dated += [*filter(TIME_NAME.fullmatch, frame.columns), frame.columns[0]]
    return [("date", name) for name in dated[:1]]


def _likeliest(dated: list[str], sheet: Sheet, options: FileOptions) -> str:
    """One that is named as the time and can be it; else the finest."""

    def merit(name: str) -> tuple[bool, int]:
        count = (column := sheet.frame[name]).iloc[:SAMPLE].nunique()
        # A date that a timestamp was cut down to does not tell the rows apart.
        is_whole = count > 1 and bool(TIME_NAME.fullmatch(name))
        if is_whole and not _finer_columns(sheet, options, dated):
            is_whole = series_of(column, sheet, options, dated) is not None
        return is_whole, count

    return max(dated, key=merit) if dated[1:] else dated[0]


def _count(sheet: Sheet, options: FileOptions) -> Parts:
    """A time in plain numbers; else a saved index, which at least orders the rows."""
    names = [name for name in sheet.numeric if not options.asks_for(name)]
    indices = [name for name in saved_indices(sheet) if name in names]

    def is_time(name: str) -> bool:
        if names_time(name, TIME) or (name == sheet.index and name not in indices):
            return True
        if not names_time(name, MAYBE_TIME) or len(sheet.numeric) + len(sheet.texts) == 1:
            return False
        column = sheet.frame[name].astype(float)
        if (series := series_of(column, sheet, options, [name])) is None:
            # A number may explain its repeats, and `stacked` then asks.
            others = (n for n in names[:SAMPLED_COLUMNS] if not names_time(n, MAYBE_TIME))
            return any(explaining(sheet.frame[[n]], column) for n in recurring(sheet, others))
        steps = column.groupby(series).diff().dropna()
        return bool(max((steps > 0).mean(), (steps < 0).mean()) > 0.9)

    if counts := list(filter(is_time, names)):
        return [("count", counts[-1])]
    return [("row", name) for name in indices if name not in sheet.record_numbers][-1:]


def _refuse_named_rows(sheet: Sheet) -> None:
    """Such names are times that cannot be read, or those of series that lie along the lines."""
    for name, cell in sheet.texts.items():
        if is_word(cell) and len(sheet.frame) > 1 and sheet.frame[name].is_unique:
            raise sheet.refusal(
                f"there is no time, and column {name!r} names each line, as in {cell[:30]!r}. If "
                f"each line is a series, add --time_column {HEADER}. If each is a time step, add "
                f"--time_column none, or --time_column {name!r} with its --date_format."
            )


def _clocks(sheet: Sheet) -> list[str]:
    """18.00.00 could be a date too, but for its month. 18.00 and 18-19 need a telling name."""

    def is_clock(name: str, first: str) -> bool:
        is_named = parts.names_hour(name) and dates.CLOCK.fullmatch(first)
        if not (TIME_OF_DAY.fullmatch(first) or is_named):
            return False
        cells = sheet.frame[name].iloc[:SAMPLE].dropna()
        minutes = (str(cell).strip().split(".")[1:2] for cell in cells)
        return not dates.DATE_LIKE.match(first) or any(
            not "01" <= m[0] <= "12" for m in minutes if m
        )

    return [name for name, first in sheet.texts.items() if is_clock(name, first)]


def _finer_columns(sheet: Sheet, options: FileOptions, taken: Sequence[str]) -> list[str]:
    """A time of day, or the hour, the minute and the second."""
    clocks = [name for name in _clocks(sheet) if name not in taken and not options.asks_for(name)]
    return clocks[:1] or [
        n for n in parts.in_order(parts.find(sheet, options), parts.CLOCK) if n not in taken
    ]


def _is_measured(
    name: str, stamps: pd.Series, sheet: Sheet, options: FileOptions, form: TimeFormat
) -> bool:
    """Where no series repeats a stamp, hr is a heart rate, and a time may be the sunrise's."""
    if (series := series_of(stamps, sheet, options, [name, *form.columns])) is None:
        return False
    return bool(sheet.frame[name].groupby(series).nunique().median() > 1)


def _with_finer(
    form: TimeFormat, sheet: Sheet, name: str, part: str, stored: TimeFormat
) -> TimeFormat:
    halves = [("half", n) for n, cell in sheet.texts.items() if cell.lower() in ("am", "pm")]
    column, periods = sheet.frame[name], form.periods
    if name not in sheet.numeric or (halves and part == "hour"):
        has_half = re.search("[ap]\\.?m", sheet.texts.get(name, ""), re.I)
        return replace(form, parts=(*form.parts, ("clock", name), *halves[: not has_half]))
    # A short file may not show how its numbers are meant.
    trained = next((p for p, n in stored.parts if match([n], [name])[0] and p != "clock"), None)
    if trained == "hour_ending" and column.min() == 0:
        trained = None
    if part == "hour":
        part = trained or parts.hour_part(column.astype(float))
        periods = stored.periods if trained else parts.find_periods(column.astype(float))
    elif part == "minute" and not parts.is_named(name, part):
        part = trained or parts.interval_part(column) or part
    earlier = form.parts
    if part in parts.INTERVALS:  # they count from the hour's start
        earlier = tuple((p.replace("hour_ending", "period"), n) for p, n in earlier)
    return replace(form, parts=(*earlier, (part, name)), periods=periods)


def _has_hour_24(sheet: Sheet, form: TimeFormat) -> bool:
    def has_it(part: str, column: pd.Series) -> bool:
        is_written = part == "clock" or (part == "date" and form.date_format != dates.ISO)
        if is_written and column.dtype.kind in "OU":
            return bool(column.astype(str).str.contains(HOUR_24).any())
        return part == "hour_ending" or (part == "hhmm" and column.max() == 2400)

    return any(has_it(part, sheet.frame[name]) for part, name in form.parts)


def _has_late_midnights(stamps: pd.Series) -> bool:
    """A meter may end each date with 00:00, for 24:00. The order of the rows shows that."""

    def turns(values: pd.Series) -> int:
        steps = values.diff().dt.total_seconds()
        return min((steps < 0).sum(), (steps > 0).sum())

    disorder = turns(stamps)
    return bool(disorder and 2 * turns(with_late_midnights(stamps)) < disorder)


def _holds_numbered_dates(name: str, sheet: Sheet, options: FileOptions) -> bool:
    words = re.sub("([a-z])([A-Z])", r"\1_\2", name).lower()
    is_named = TIME_WORD.search(words) and not options.asks_for(name)
    if not (is_named or name == sheet.frame.columns[0]):
        return False
    start = sheet.frame[name].dropna().iloc[:SAMPLE]
    if start.empty or not (form := dates.number_format(start)):
        return False
    if form not in dates.UNIX:
        is_telling = start.min() > 1e7 or (start % 1).nunique() > 3  # 20240131, or times of day
        return bool(is_named or (is_telling and start.nunique() > 1))
    # Any large measurement could pass for Unix time, so that takes a name, and some order.
    steps = start.astype(float).diff()
    is_ordered = min((steps > 0).mean(), (steps < 0).mean()) < 0.1
    return bool(is_named and (is_ordered or TIME_NAME.fullmatch(name)))
