"""Columns that may say which series a row belongs to."""

import re
from collections.abc import Collection

import pandas as pd

from data_provider.reader.reading import Reading, Sheet

ID = re.compile(r"(?i:(.*[ _-])?id)|.*[a-z]I[dD]")
SERIES = re.compile(
    r"(station|stn|sensor|site|series|device|symbol|ticker|meter|location|city|store|item|product"
    r"|variable|tag|channel|unit|machine|node|region|country|zone)([ _]?(name|code|no|nr|nbr))?"
    r"|name",
    re.I,
)
FEW_REPEATS = 0.1  # of the rows


def named_as_ids(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if ID.fullmatch(name) or SERIES.fullmatch(name)]


def series_of(
    stamps: pd.Series, sheet: Sheet, reading: Reading, besides: Collection[str]
) -> pd.Series | None:
    """Each row's series, if one series or a label leaves hardly any of `stamps` repeated."""
    frame, most = sheet.frame, 2 * stamps.value_counts().max()
    if (given := sheet.chosen("id_column", reading)) is not None:
        choices = [given]
    else:
        labels = dict.fromkeys([*named_as_ids(frame), *sheet.texts()])
        few = [name for name in labels if name not in besides and frame[name].nunique() <= most]
        choices = [[], *([name] for name in few), *[few] * (len(few) > 1)]
    for names in choices:
        series = frame.groupby(names, dropna=False).ngroup() if names else pd.Series(0, frame.index)
        repeats = pd.DataFrame({"series": series, "stamp": stamps}).duplicated()
        if series.max() < most and repeats.mean() <= FEW_REPEATS:
            return series
    return None
