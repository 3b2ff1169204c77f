"""The format of the Monash archive: a few declarations, then a series on each line."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.errors import InputError, listing
from data_provider.reader.frames import open_frame
from data_provider.reader.limits import check_size
from data_provider.reader.sheet import Sheet
from data_provider.reader.text.cells import Text

STEPS = {
    "yearly": pd.DateOffset(years=1),
    "quarterly": pd.DateOffset(months=3),
    "monthly": pd.DateOffset(months=1),
    "weekly": pd.offsets.Week(),
    "daily": pd.offsets.Day(),
    "hourly": pd.offsets.Hour(),
    "half_hourly": pd.offsets.Minute(30),
    "10_minutes": pd.offsets.Minute(10),
    "minutely": pd.offsets.Minute(),
    "4_seconds": pd.offsets.Second(4),
}


def open_tsf(text: Text) -> Sheet:
    """With a row for each value: the series' name, the time and the value."""
    check_size(text.name, text.content.count(b","))
    series: dict[str, tuple[Any, NDArray[np.float64]]] = {}
    kinds: list[str] = []
    frequency = None
    for number, line in enumerate(map(str.strip, text.lines(text.encoding())), start=1):
        if declared := re.match(r"@(attribute|frequency)\s.*?(\S+)$", line, re.I):
            kinds += [declared[2].lower()] * (declared[1].lower() == "attribute")
            frequency = declared[2].lower() if declared[1].lower() == "frequency" else frequency
        elif line and line[0] not in "#@":
            try:
                name, start, values = _series(line, kinds)
            except ValueError as error:
                raise InputError(
                    f"{text.name}, line {number}: {error}. A series needs a field for each "
                    "@attribute, and then its values."
                ) from None
            if (name := name or f"T{len(series) + 1}") in series:
                raise InputError(f"{text.name}, line {number}: {name} is there twice. Rename one.")
            series[name] = start, values
    if not series:
        raise InputError(f"{text.name} has no series below @data.")
    if "date" in kinds and frequency not in STEPS:
        raise InputError(f"{text.name} needs a @frequency, which is one of {listing([*STEPS])}.")
    starts, values = zip(*series.values(), strict=True)
    lengths = [len(each) for each in values]
    if "date" in kinds:
        times = {start: _times(start, frequency or "", max(lengths)) for start in set(starts)}
        time = {
            "date": np.concatenate([times[s][:n] for s, n in zip(starts, lengths, strict=True)])
        }
    else:
        time = {"step": np.concatenate([np.arange(n) for n in lengths])}
    rows = {"series": np.repeat(np.array([*series], object), lengths), **time}
    frame = pd.DataFrame(rows | {"value": np.concatenate(values)})
    return replace(open_frame(frame, text.name), ids=("series",))


def _series(line: str, kinds: list[str]) -> tuple[str | None, pd.Timestamp | None, NDArray[Any]]:
    *fields, values = line.split(":")
    if len(fields) != len(kinds):
        raise ValueError(f"there are {len(fields)} field(s) for {len(kinds)} attribute(s)")
    first = dict(zip(kinds[::-1], fields[::-1], strict=True))
    start = pd.to_datetime(first["date"], format="%Y-%m-%d %H-%M-%S") if "date" in first else None
    return first.get("string"), start, np.array(values.replace("?", "nan").split(","), float)


def _times(start: pd.Timestamp, frequency: str, count: int) -> NDArray[np.datetime64]:
    step = STEPS[frequency]
    if months := step.kwds.get("months", 12 * step.kwds.get("years", 0)):
        step = pd.offsets.MonthEnd(months) if start.is_month_end else step
    return pd.date_range(start, periods=count, freq=step, unit="us").to_numpy()
