"""What a `Forecaster` takes, and its forecast in the same form."""

import datetime
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_provider.errors import InputError
from data_provider.reader.frames import column_name

Data = Any  # a pandas, polars or pyarrow frame, a Series, an array [rows, channels], or a path


def readable(data: Data) -> Path | pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser()
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray) and data.ndim in (1, 2):
        return pd.DataFrame(data)
    if (frame := _other_frame(data)) is None:
        raise InputError(
            "expected a DataFrame of pandas, polars or pyarrow, an array [rows, channels] or a "
            f"path, not {type(data).__name__}."
        )
    if frame.implementation.is_polars():  # pyarrow before 23 cannot convert its categories
        return frame.to_pandas()
    return frame.to_arrow().to_pandas(date_as_object=False)


def shaped_like(data: Data, given: Path | pd.DataFrame, forecast: pd.DataFrame) -> Any:
    """In the library of `data`, with its labels, and its ids and time in their place and type.

    `given` is `data` as it was read.
    """
    if isinstance(given, Path):
        return forecast.reset_index()
    return in_library_of(data, _like_pandas(given, forecast))


def in_library_of(data: Data, table: pd.DataFrame) -> Any:
    """The ids and the time get the types that they have in `data`."""
    if isinstance(data, str | os.PathLike | pd.DataFrame | pd.Series | np.ndarray):
        return table
    table = table.reset_index(drop=table.index.name is None)
    import narwhals as nw
    import pyarrow as pa

    theirs = _other_frame(data)
    frame = nw.from_arrow(
        pa.Table.from_pandas(table, preserve_index=False), backend=theirs.implementation
    )
    kinds = {
        name: kind for name, kind in theirs.schema.items() if name in table and name != "target"
    }
    casts = (
        nw.col(name).cast(kind)
        for name, kind in kinds.items()
        if table[name].dtype.kind != "f" and (kind.is_temporal() or table[name].dtype.kind != "M")
    )
    return frame.with_columns(*casts).to_native()


def _other_frame(data: Data) -> Any:
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True, allow_series=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    frame = frame.to_frame() if isinstance(frame, nw.Series) else frame
    return frame if isinstance(frame, nw.DataFrame) else None


def _like_pandas(frame: pd.DataFrame, forecast: pd.DataFrame) -> pd.DataFrame:
    *ids, time = map(str, forecast.index.names)
    labels, index = {column_name(label): label for label in frame.columns}, frame.index
    is_column = time in labels and time not in index.names
    written = pd.Index(frame[labels[time]]) if time in labels else index
    if isinstance(written, pd.MultiIndex):
        written = written.get_level_values(time if time in index.names else -1)
    ahead = forecast.index.get_level_values(-1)
    if time.startswith("row") and time not in labels:
        if not ids and index.dtype.kind in "iu" and len(steps := np.unique(np.diff(index))) == 1:
            ahead = index[0] + steps[0] * ahead
        is_column = bool(ids)
    elif time in labels or time in index.names or index.dtype.kind not in "iuf":
        ahead = _typed_like(written, ahead)
    else:  # it was put together from several columns
        is_column = True
    keys = forecast.index.to_frame(index=False).assign(**{time: ahead})
    table = pd.concat([keys, forecast.reset_index(drop=True)], axis=1)
    in_index = [name for name in ids if name not in labels] + [time] * (not is_column)
    if in_index:
        table = table.set_index(in_index)
        table.index.names = [index.name] if index.nlevels == len(in_index) == 1 else in_index
    if is_column and isinstance(written.dtype, pd.ArrowDtype) and written.dtype.kind == "M":
        table[time] = table[time].astype(written.dtype)
    return table.rename(columns=labels)


def _typed_like(written: pd.Index, ahead: pd.Index) -> pd.Index:
    """Dates that were text come back as dates."""
    if isinstance(written, pd.TimedeltaIndex):
        return pd.to_timedelta(ahead, unit="s")
    if not isinstance(ahead, pd.DatetimeIndex):
        return ahead.astype(float) if written.dtype.kind == "f" else ahead
    if isinstance(written, pd.PeriodIndex):
        return ahead.to_period(written.freqstr)
    if isinstance(written, pd.DatetimeIndex):
        return (ahead.tz_convert(written.tz) if written.tz and ahead.tz else ahead).as_unit(
            written.unit
        )
    return pd.Index(ahead.date) if type(written[0]) is datetime.date else ahead
