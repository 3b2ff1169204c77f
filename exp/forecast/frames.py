"""What a `Forecaster` takes, and its forecast in the same shape."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_provider.errors import InputError
from data_provider.reader.file_format import FileFormat, FileOptions
from data_provider.reader.frames import column_name
from data_provider.reader.read import load
from data_provider.table import Table

Data = pd.DataFrame | pd.Series | np.ndarray[Any, Any] | str | os.PathLike[str]


def read_data(data: Data, options: FileOptions, trained: FileFormat | None = None) -> Table:
    if isinstance(data, str | os.PathLike):
        return load(Path(data).expanduser(), options, trained)
    if not isinstance(data, pd.DataFrame | pd.Series | np.ndarray) or data.ndim not in (1, 2):
        raise InputError(
            f"expected a DataFrame, an array [rows, channels] or a path, not {type(data).__name__}."
        )
    return load(pd.DataFrame(data), options, trained)


def shaped_like(data: Data, forecast: pd.DataFrame) -> pd.DataFrame:
    """With the labels of `data`, and with the time in the same place and of the same kind."""
    if isinstance(data, str | os.PathLike):
        return forecast.reset_index()
    frame, time = pd.DataFrame(data), str(forecast.index.name)
    labels, index = {column_name(label): label for label in frame.columns}, frame.index
    forecast = forecast.rename(columns=labels)
    written = frame[labels[time]] if time in labels else index
    if (zone := getattr(written.dtype, "tz", None)) and getattr(forecast.index, "tz", None):
        forecast = forecast.tz_convert(zone)
    ahead = forecast.index
    if time.startswith("row") and time not in labels:
        if index.dtype.kind in "iu" and len(steps := np.unique(np.diff(index))) == 1:
            ahead = index[0] + steps[0] * ahead
    elif time not in index.names and (time in labels or index.dtype.kind in "iuf"):
        return forecast.reset_index()
    elif isinstance(index, pd.PeriodIndex):
        ahead = pd.DatetimeIndex(ahead).to_period(index.freqstr)
    elif isinstance(index, pd.TimedeltaIndex):
        ahead = pd.to_timedelta(ahead, unit="s")
    return forecast.set_axis(ahead.rename(time if index.nlevels > 1 else index.name))
