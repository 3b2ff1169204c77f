"""Several series in one file, with a column that says which each row belongs to."""

import re
from functools import reduce

import pandas as pd

from data_provider.errors import InputError, listing
from data_provider.reader.date_parts import names_hour
from data_provider.reader.labels import named_as_ids
from data_provider.reader.reading import Reading, Sheet, Time
from data_provider.reader.time_column import TIME_NAME

MEASUREMENT = re.compile("sensor|meter|channel|variable", re.I)  # if it holds numbers
CALENDAR = re.compile("year|month|week|day|hour", re.I)
LEAST_REPEATS = 0.02  # of the rows. Fewer come from a clock change or a logger's hiccup.
LEAST_ROWS = 10  # of a series
MOST_TURNS = 23  # more numbers in turn are the hours of a day, or its shorter steps
SAMPLED_COLUMNS = 50
WAY_OUT = "If a column tells several series apart, name it with --id_column."


def take_ids(sheet: Sheet, time: Time | None, reading: Reading) -> pd.Series | None:
    """Take out the columns that name each row's series, and give those names."""
    names = sheet.chosen("id_column", reading)
    if names is None:
        names = _find(sheet, time, reading)
    if not names:
        return None
    sheet.settled["id_column"] = names
    ids = reduce(lambda a, b: a + "_" + b, (_labels(sheet.frame.pop(name)) for name in names))
    sheet.notes.append(f"the {ids.nunique():,} series that {listing(names)} names became channels")
    return ids


def channel_names(ids: list[str], measurements: list[str]) -> list[str]:
    if len(measurements) == 1:
        return ids
    return [f"{series}_{measurement}" for series in ids for measurement in measurements]


def _find(sheet: Sheet, time: Time | None, reading: Reading) -> list[str]:
    """The ids, where they are certain. Where a column only may be one, the user has to say."""
    frame, texts, named = sheet.frame, sheet.texts(), named_as_ids(sheet.frame)

    def labels(names: list[str]) -> list[str]:
        free = (name for name in dict.fromkeys(names) if not reading.asks_for(name))
        return [name for name in free if 2 <= frame[name].nunique() <= len(frame) / 2]

    # A unit may be a machine, but in a long table it only goes with the name of what is measured.
    candidates = sorted(labels([*named, *texts]), key=lambda name: name.lower() == "unit")
    if time is not None and time.instants.duplicated().mean() > LEAST_REPEATS:
        if found := _explaining(frame[candidates], time.instants):
            if clock := next(filter(names_hour, found), None):
                raise sheet.refusal(
                    f"column {clock!r} seems to hold the time of day. Write it as in 18:30. "
                    f"If it tells series apart, add --id_column {clock!r}."
                )
            return found
        for name in labels(list(frame.columns[:SAMPLED_COLUMNS])):
            if not TIME_NAME.fullmatch(name) and _explaining(frame[[name]], time.instants):
                raise _unclear(sheet, name)
    if time is None:  # a count that starts again, with a label that changes just there
        _refuse_restarts(sheet, labels(list(frame.columns[:SAMPLED_COLUMNS])))
    dates = time.values if time is not None and time.is_dated else None
    if dates is not None:  # a number of any name, if it takes turns
        start = frame.iloc[: LEAST_ROWS * MOST_TURNS, :SAMPLED_COLUMNS]
        candidates += labels([name for name in start.columns if _takes_turns(_codes(start[name]))])
    for name in dict.fromkeys(candidates):
        codes = _codes(frame[name])
        if codes.value_counts().quantile(0.5, "lower") < LEAST_ROWS:
            continue
        changes = codes.diff().iloc[1:] != 0
        # Series whose stamps differ come in one block each, or take turns.
        in_blocks = changes.sum() == codes.max()
        in_blocks = in_blocks and (name in named or dates is None or _jumps(changes, frame))
        is_id = name in named and (name in texts or not MEASUREMENT.fullmatch(name))
        # Without dates, seven labels in turn are the weekdays.
        is_id |= dates is None and codes.max() != 6 and _takes_turns(codes, len(codes))
        if in_blocks or (
            changes.mean() > 0.3
            and (is_id or _keeps_levels(codes, frame.drop(columns=name), dates))
        ):
            raise _unclear(sheet, name)
    return []


def _codes(column: pd.Series) -> pd.Series:
    return pd.Series(pd.factorize(column, use_na_sentinel=False)[0], column.index)


def _takes_turns(codes: pd.Series, most: int = MOST_TURNS) -> bool:
    period = codes.max() + 1
    return bool(1 < period <= most and (codes == codes.shift(period)).mean() > 0.9)


def _refuse_restarts(sheet: Sheet, labels: list[str]) -> None:
    steps = _numbers(sheet.frame).diff()
    for count in steps.columns[((steps == 1).mean() > 0.9) & (steps < 0).any()]:
        for name in steps.columns.intersection(labels):
            if not CALENDAR.fullmatch(name) and (steps[name].abs() > 0).equals(steps[count] < 0):
                raise _unclear(sheet, name)


def _unclear(sheet: Sheet, name: str) -> InputError:
    return sheet.refusal(
        f"column {name!r} seems to tell several series apart. If so, add --id_column {name!r}. "
        "If it is the hour, name it after the date in --time_column. If the rows are one series, "
        "add --id_column none."
    )


def _explaining(labels: pd.DataFrame, time: pd.Series) -> list[str]:
    """The fewest of `labels` that explain the repeated stamps as series that run side by side."""
    allowed = 0.1 * time.duplicated().sum()

    def distinct(names: list[str]) -> pd.DataFrame:
        series = labels.groupby(names, dropna=False).ngroup()
        return pd.DataFrame({"series": series, "time": time}).drop_duplicates()

    if not (names := list(labels.columns)) or (most := len(distinct(names))) < len(time) - allowed:
        return []
    for name in labels.nunique().sort_values(kind="stable").index[::-1]:  # the most varied first
        fewer = [other for other in names if other != name]
        names = fewer if fewer and len(distinct(fewer)) >= 0.999 * most else names
    pairs = distinct(names)
    # The longest series may run on alone. Labels such as the weather's overlap only by chance.
    is_shared = pairs.time.duplicated(keep=False)[pairs.series != pairs.series.mode()[0]]
    is_few = pairs.series.max() < 3 * pairs.time.value_counts().max()
    return names if is_few and is_shared.mean() > 0.5 else []


def _keeps_levels(codes: pd.Series, frame: pd.DataFrame, dates: pd.Series | None) -> bool:
    """Whether a row is much more like the last one with its label than like the row before it."""
    if dates is not None:  # a weekday, a shift or a tariff
        by_hour = codes.groupby([dates.dt.day_of_week, dates.dt.hour])
        if (by_hour.transform("median") == codes).mean() > 0.9:
            return False
    values = _numbers(frame)
    within, across = (steps.abs().mean() for steps in (values.groupby(codes).diff(), values.diff()))
    return bool((within / across).median() < 0.5 or (within / across).min() < 0.2)


def _jumps(changes: pd.Series, frame: pd.DataFrame) -> bool:
    """Whether half the columns leap where the label `changes`, as they hardly do elsewhere."""
    steps = _numbers(frame).ffill().diff().iloc[1:].abs()
    usual = steps[~changes].quantile(0.99)
    return bool((steps[changes].median() > 2 * usual)[usual > 0].mean() >= 0.5)


def _numbers(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.select_dtypes("number").iloc[:, :SAMPLED_COLUMNS].astype(float)


def _labels(column: pd.Series) -> pd.Series:
    """The parser takes the label NA for a missing one, and then writes whole numbers as 1.0."""
    column = column.convert_dtypes() if column.dtype.kind == "f" else column
    return column.astype(str).str.strip().where(column.notna(), "NA")
