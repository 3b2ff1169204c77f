"""The cells of a DataFrame, in the few types that the later stages know."""

from collections import Counter
from collections.abc import Hashable, Sequence

import pandas as pd

from data_provider.errors import InputError, listing
from data_provider.reader.limits import check_size
from data_provider.reader.sheet import Sheet


def open_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """An index is a column like any other, unless it only numbers the rows."""
    check_size(name, *frame.shape)
    rows, names = pd.RangeIndex(1, len(frame) + 1, name="row"), [*map(column_name, frame.columns)]
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    if len(levels) > 1 and levels[0].name is None and levels[0].dtype.kind != "M":
        levels[0] = levels[0].rename("series")  # the keys of pd.concat
    levels = [level for level in levels if level.name is not None or level.dtype.kind not in "iuf"]
    titles = [_title(level) for level in levels]
    time = {t: level for t, level in zip(titles, levels, strict=True) if t not in names}
    whole = pd.concat([pd.DataFrame(time, rows), frame.set_axis(rows)], axis=1, ignore_index=True)
    frame = named(whole, [*time, *names], name)
    untouched = frame.copy(deep=False)
    has_dates = any(kind.kind in "MOU" for kind in frame.dtypes)
    for column, kind in frame.dtypes.items():
        if kind.kind not in "biuf":
            frame[column] = _plain(frame[column], has_dates=has_dates)
    index = titles[0] if len(titles) == 1 else None
    kinds = untouched.dtypes.items()
    categorical = tuple(str(n) for n, kind in kinds if isinstance(kind, pd.CategoricalDtype))
    return Sheet(name, frame, index=index, categorical=categorical, written=untouched.__getitem__)


def _title(level: pd.Index) -> str:
    unnamed = "time" if level.dtype.kind == "m" else ""
    return unnamed if level.name is None else column_name(level.name)


def column_name(label: object) -> str:
    return "_".join(map(str, label if isinstance(label, tuple) else [label])).strip()


def named(frame: pd.DataFrame, names: Sequence[str], file: str) -> pd.DataFrame:
    """Without the columns that have neither a name nor a cell."""
    if frame.empty:
        raise InputError(f"{file} has no rows below its header.")
    used = [i for i, name in enumerate(names) if name or frame.iloc[:, i].notna().any()]
    names = [names[i] or f"Unnamed: {i}" for i in used]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{file} repeats the column name {listing(repeated)}. Rename one.")
    return frame.iloc[:, used].set_axis(names, axis="columns")


def _plain(column: pd.Series, *, has_dates: bool) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype | pd.ArrowDtype) or column.dtype == object:
        column = column.astype(object).infer_objects()
    if column.dtype.kind == "m":  # a time of day, or else a count of time
        if has_dates and column.between(pd.Timedelta(0), pd.Timedelta("1D"), "left").all():
            return (pd.Timestamp(0) + column).dt.time.astype(str)
        return column.dt.total_seconds()
    if column.dtype.kind not in "OU" or (row := column.first_valid_index()) is None:
        return column
    if not isinstance(first := column[row], Hashable):
        return column.map(str)
    if str(first).isdecimal() and column.astype(str).str.fullmatch("[0-9]{1,18}").all():
        return column.astype("int64")  # as the CSV parser has it
    return column
