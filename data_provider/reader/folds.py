"""Tables whose time runs along the header: a series on each line, or a year or a day on each."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from data_provider.errors import listing
from data_provider.reader.counters import MAYBE_TIME, TIME, names_time, saved_indices
from data_provider.reader.file_format import HEADER, FileFormat, FileOptions, Fold, says
from data_provider.reader.labels import is_named_as_id
from data_provider.reader.limits import check_size
from data_provider.reader.sheet import Sheet, once
from data_provider.reader.text.footer import SUMMARY
from data_provider.reader.text.patterns import DATE, is_word
from data_provider.reader.time import dates, parts
from data_provider.reader.time.columns import dated_columns

NUMBERED = re.compile(r"(\D*)(\d{1,9})(?:\.0| \[.*|[-/]\d\d)?")
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")
CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?( ?- ?\d\d?:\d\d)?", re.I)
STEP = re.compile(r"(d_|(day|week|wk|month|quarter|year|period|step)[ _]?)\d+", re.I)
LEAST_TIMES = 3

Times = Mapping[str, str | int]  # by column


def find_fold(sheet: Sheet, options: FileOptions, trained: FileFormat | None) -> Fold | None:
    """None for a table with a row for each time."""
    is_said = says(options.time_column, HEADER) and not sheet.having([HEADER])
    if not is_said and (options.time_column or sheet.having(options.columns or ())):
        return None
    names = list(sheet.frame.columns.difference(saved_indices(sheet), sort=False))
    part, times = _times(names)
    if trained and trained.fold:  # whose names need not have been times
        is_said |= bool(times) or not dated_columns(sheet, options)
    if not is_said and (not times or (options.target and sheet.having(options.target))):
        return None

    others = [name for name in names if name not in times]
    rest = replace(sheet, frame=sheet.frame[others])
    found, dated = parts.find(rest, options), dated_columns(rest, options)
    years = found.get("year") or next((n for n in rest.numeric[:1] if _are_years(rest, n)), None)
    counts = [n for n in rest.numeric if names_time(n, TIME) or names_time(n, MAYBE_TIME)]
    undated = (name for name in others if name not in dated)
    labels = [n for n in undated if is_named_as_id(sheet, n) or is_word(sheet.texts.get(n, ""))]
    labels += sheet.having(options.id_column or ())

    def name_lines(kept: list[str]) -> bool:
        return bool(kept) and not rest.frame[list(set(kept) & set(others))].duplicated().any()

    # Part of the time is on each line, and the rest in the header.
    if part in ("month", "quarter") and years and not dated and name_lines([*labels, years]):
        _check_months(sheet, list(times.values()), years)
        return _fold(part, times, [*labels, years])
    if part == "time" and (dated or "day" in found):
        return _fold(part, times, [*labels, *(dated or parts.in_order(found, parts.DAY))])
    if part == "year" and not dated and "month" in found and "year" not in found:
        months = sheet.frame[found["month"]].drop_duplicates().astype(str).str.lower()
        _check_months(sheet, [parts.MONTHS.get(m[:3], m) for m in months], "none")
        return _fold(part, times, [*labels, *(found[n] for n in ("month", "day") if n in found)])

    # A series on each line.
    is_time = part in ("date", "year") or bool(times and STEP.fullmatch(next(iter(times))))
    is_timeless = not (dated or counts or years)
    if is_said and not is_time:
        steps = times or [n for n in others if n not in (*labels, *dated) and not SUMMARY.match(n)]
        part, times = "step", {name: i for i, name in enumerate(steps, start=1)}
        if not times:
            raise sheet.refusal(f"--time_column {HEADER} needs columns of numbers, and finds none.")
    if is_said or (is_time and is_timeless and name_lines(labels)):
        kept = labels or [name for name in others[:1] if name not in times]
        return _fold(part if part in ("date", "year") else "step", times, kept)
    may_be_series = name_lines(labels) and (is_time or is_timeless)
    if may_be_series or part == "date" or (part == "year" and not dated):
        raise sheet.refusal(
            f"the names {listing([*times], 3)} may be times. If each line is a series, add "
            f"--time_column {HEADER}. If each is a time step, add --time_column "
            f"{next(map(repr, [*dated, *counts]), 'none')}."
        )
    return None


def _check_months(sheet: Sheet, months: Sequence[str | int], time_column: str) -> None:
    if not _ordered({str(m): int(m) for m in months if str(m).isdecimal()}):
        raise sheet.refusal(
            "its months do not run from January to December, so their years are unclear. Save a "
            f"row for each month, with its date. --time_column {time_column} makes channels of "
            "its columns."
        )


@once
def unfolded(sheet: Sheet, fold: Fold | None) -> Sheet:
    """With a row for each cell under a time."""
    if not fold:
        return sheet
    frame, (names, times) = sheet.frame, zip(*fold.times, strict=True)
    check_size(sheet.name, len(frame) * len(names))
    rows = frame[list(fold.kept)].iloc[np.repeat(np.arange(len(frame)), len(names))]
    time, value = (name + "_" * (name in fold.kept) for name in (fold.part, "value"))
    cells = {time: np.tile(times, len(frame)), value: frame[list(names)].to_numpy().ravel()}
    rows = rows.assign(**cells).reset_index(drop=True)
    if fold.part in ("month", "quarter"):
        rows = rows.rename(columns={fold.kept[-1]: "year"})
    notes = [f"the columns {names[0]} to {names[-1]} were read as times"]
    used = {*names, *fold.kept}
    if unused := [name for name in frame.columns if name not in used]:
        notes.append(f"left out, as neither a time nor a label: {listing(unused)}")
    origin = frame.index, names
    return Sheet(sheet.name, rows, (*sheet.notes, *notes), index=time, unfolded_from=origin)


def _fold(part: str, times: Times, kept: Sequence[str]) -> Fold:
    return Fold(part, tuple(times.items()), tuple(reversed(dict.fromkeys(reversed(kept)))))


def _times(names: Sequence[str]) -> tuple[str, Times]:
    """The names that are times of one kind, if there are several."""
    days = [name for name in names if DATE.match(name) or COMPACT_DATE.fullmatch(name)]
    is_dated = bool(days) and (days[0].isdecimal() or dates.is_date(days[0]))
    run = _numbered(names)
    kinds: dict[str, Times] = {
        "month": _months(names),
        "quarter": _run(names, r"(?:q|qtr ?|quarter[ _]?)([1-4])", 4),
        "date": {name: int(name) if name.isdecimal() else name for name in days if is_dated},
        "time": {name: name for name in names if CLOCK.fullmatch(name)},
        "year" if all(1800 <= number <= 2100 for number in run.values()) else "step": run,
    }
    part = max(kinds, key=lambda part: len(kinds[part]))
    # Among hundreds of numbered sensors, a few may look like dates.
    is_most = 2 * len(kinds[part]) > sum(map(str.isdecimal, names))
    return (part, kinds[part]) if len(kinds[part]) >= LEAST_TIMES and is_most else ("", {})


def _numbered(names: Sequence[str]) -> Mapping[str, int]:
    """The most names that differ only in a number, which rises or falls."""
    runs: dict[str, dict[str, int]] = defaultdict(dict)
    for name in filter(None, map(NUMBERED.fullmatch, names)):
        runs[name[1]][name[0]] = int(name[2])
    return max(map(_ordered, runs.values()), key=len, default={})


def _months(names: Sequence[str]) -> Times:
    """In most languages, the twelve start with jan and have nov as the last but one."""
    starts = [name[:3].lower() for name in names]
    for i, start in enumerate(starts[:-11]):
        if start in ("jan", "jän", "ene", "gen") and starts[i + 10] == "nov":
            return {name: month for month, name in enumerate(names[i : i + 12], start=1)}
    english = {name: parts.MONTHS[name.lower()] for name in names if name.lower() in parts.MONTHS}
    return english or _run(names, r"m?(\d\d?)", 12)


def _run(names: Sequence[str], pattern: str, length: int) -> Times:
    """The names that are numbered, if their numbers are just 1 to `length`."""
    found = {name: int(m[1]) for name in names if (m := re.fullmatch(pattern, name, re.I))}
    return found if list(found.values()) == list(range(1, length + 1)) else {}


def _ordered(numbers: Mapping[str, int]) -> Mapping[str, int]:
    steps = np.diff(list(numbers.values()))
    return numbers if (steps > 0).all() or (steps < 0).all() else {}


def _are_years(sheet: Sheet, name: str) -> bool:
    column = sheet.frame[name]
    return bool((column.between(1600, 2200) & (column % 1 == 0)).all())
