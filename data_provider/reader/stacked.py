"""Several series in one file, with a column that says which each row belongs to."""

import re
from functools import reduce

import pandas as pd

from data_provider.errors import listing
from data_provider.reader.reading import Reading, Sheet
from data_provider.reader.time_column import Time

ID = re.compile(r"(?i:(.*[ _-])?id)|.*[a-z]I[dD]")
SERIES = re.compile(
    r"(station|sensor|site|series|device|symbol|ticker|meter|location|city|store|item|product"
    r"|variable|tag|channel|unit|machine|region|country|zone)([ _]?(name|code|no|nr|nbr))?|name",
    re.I,
)
LEAST_REPEATS = 0.02  # of the rows. Fewer come from a clock change or a logger's hiccup.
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
    frame, texts = sheet.frame, sheet.texts()
    named = [name for name in frame.columns if ID.fullmatch(name) or SERIES.fullmatch(name)]
    candidates = [
        name
        for name in dict.fromkeys([*named, *texts])
        if not reading.asks_for(name) and 2 <= frame[name].nunique() <= len(frame) / 2
    ]
    if time is not None and time.instants.duplicated().mean() > LEAST_REPEATS:
        for names in ([[name] for name in candidates] + [candidates]) if candidates else ():
            if _tells_apart(frame[names], time.instants):
                return names
    for name in candidates:
        is_dated = time is not None and time.is_dated
        could_be = name in texts and (name in named or not is_dated)
        if (could_be or ID.fullmatch(name)) and _takes_turns(frame[name]):
            raise sheet.refusal(
                f"column {name!r} seems to tell several series apart. If so, add "
                f"--id_column {name!r}. If the rows are one series, add --id_column none."
            )
    return []


def _tells_apart(labels: pd.DataFrame, time: pd.Series) -> bool:
    """Whether the labels explain the repeated stamps, as series that run side by side."""
    series = labels.groupby(list(labels.columns), dropna=False).ngroup()
    pairs = pd.DataFrame({"series": series, "time": time})
    distinct = pairs.drop_duplicates()
    is_shared = distinct.time.duplicated(keep=False)
    # The longest series may run on alone. Labels such as the weather's overlap only by chance.
    others = distinct.series != distinct.series.mode()[0]
    most_at_once = distinct.time.value_counts().max()
    explains = len(pairs) - len(distinct) < 0.1 * time.duplicated().sum()
    return explains and is_shared[others].mean() > 0.5 and series.max() < 3 * most_at_once


def _takes_turns(labels: pd.Series) -> bool:
    """Whether each label has one block of rows, or the labels alternate."""
    codes = pd.Series(pd.factorize(labels, use_na_sentinel=False)[0])
    changes, count = (codes.diff().iloc[1:] != 0).sum(), codes.max() + 1
    return 10 * count <= len(codes) and (changes == count - 1 or changes > 0.9 * len(codes))


def _labels(column: pd.Series) -> pd.Series:
    """The parser takes the label NA for a missing one, and then writes whole numbers as 1.0."""
    column = column.convert_dtypes() if column.dtype.kind == "f" else column
    return column.astype(str).str.strip().where(column.notna(), "NA")
