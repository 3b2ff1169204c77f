"""Columns that may say which series a row belongs to."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from data_provider.reader.file_format import FileOptions
from data_provider.reader.sheet import Sheet

ID = re.compile(r"(?i:(.*[ _-])?id)|.*[a-z]I[dD]")
SERIES = re.compile(
    r"(station|stn|sensor|site|series|device|symbol|ticker|meter|location|city|store|shop|item|sku"
    r"|product|variable|tag|channel|unit|machine|node|region|country|zone)"
    r"([ _]?(name|code|no|nr|nbr))?|name",
    re.I,
)
SAMPLED_COLUMNS = 50
FEW_REPEATS = 0.02  # of the rows. So many come from a clock change or a logger's hiccup.
LEFT_OVER = 0.1  # of the repeats, which labels need not explain


def is_named_as_id(sheet: Sheet, name: str) -> bool:
    return bool(ID.fullmatch(name) or SERIES.fullmatch(name)) or name in sheet.keys


def find_labels(sheet: Sheet, options: FileOptions, besides: Collection[str]) -> list[str]:
    """Text, and what is named as an id, if it recurs."""
    names = [*(name for name in sheet.frame.columns if is_named_as_id(sheet, name)), *sheet.texts]
    # A unit may be a machine, but in a long table it only goes with the name of what is measured.
    names.sort(key=lambda name: name.lower() == "unit")
    return recurring(sheet, (n for n in names if n not in besides and not options.asks_for(n)))


def recurring(sheet: Sheet, names: Iterable[str]) -> list[str]:
    frame = sheet.frame
    return [name for name in dict.fromkeys(names) if 2 <= frame[name].nunique() <= len(frame) / 2]


def explaining(labels: pd.DataFrame, stamps: pd.Series) -> list[str]:
    """The fewest of `labels` that explain the repeated stamps as series that run side by side."""
    repeats, names = stamps.duplicated().sum(), list(labels.columns)

    def distinct(names: list[str]) -> pd.DataFrame:
        return pd.DataFrame({"series": numbered(labels, names), "time": stamps}).drop_duplicates()

    if not names or repeats <= FEW_REPEATS * len(stamps):
        return []
    if len(stamps) - len(pairs := distinct(names)) > LEFT_OVER * repeats:
        return []
    most = len(pairs)
    for name in labels.nunique().sort_values(kind="stable").index[::-1]:  # the most varied first
        if (fewer := [n for n in names if n != name]) and len(
            kept := distinct(fewer)
        ) >= 0.999 * most:
            names, pairs = fewer, kept
    # The longest series may run on alone. Labels such as the weather's overlap only by chance.
    is_shared = pairs.time.duplicated(keep=False)[pairs.series != pairs.series.mode()[0]]
    is_few = pairs.series.max() < 3 * pairs.time.value_counts().max()
    return names if is_few and is_shared.mean() > 0.5 else []


def series_of(
    stamps: pd.Series, sheet: Sheet, options: FileOptions, besides: Collection[str]
) -> pd.Series | None:
    """Each row's series, if one series or some labels leave few of `stamps` repeated."""
    if options.id_column or sheet.ids:
        names = sheet.named_by("id_column", options.id_column or sheet.ids)
    elif stamps.is_unique:
        names = []
    else:
        names = explaining(sheet.frame[find_labels(sheet, options, besides)], stamps)
    series = numbered(sheet.frame, names)
    repeats = pd.DataFrame({"series": series, "time": stamps}).duplicated()
    return series if repeats.mean() <= LEFT_OVER else None


def numbered(frame: pd.DataFrame, names: list[str]) -> pd.Series:
    """A number for each combination of labels, in the order in which they first occur."""
    if not names:
        return pd.Series(0, frame.index)
    return frame.groupby(
        [frame[name] for name in names], sort=False, dropna=False, observed=True
    ).ngroup()
