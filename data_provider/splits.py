"""Where the train, validation and test rows lie, and whether the windows fit into them."""

import itertools
from typing import Literal, NamedTuple

import numpy as np

from data_provider.calendars import Integers
from data_provider.errors import InputError
from data_provider.panel import Panel

Part = Literal["train", "val", "test"]
LEAST_ROWS = 8


class Borders(NamedTuple):
    """The row at which each part ends."""

    train: int
    val: int
    test: int

    def rows(self, part: Part, context: int = 0) -> slice:
        """A part's rows, with `context` earlier ones, so that its first target is its first row."""
        start = {"train": 0, "val": self.train - context, "test": self.val - context}[part]
        return slice(start, getattr(self, part))

    def longest_horizon(self, seq_len: int) -> int:
        return min(self.train - seq_len, self.val - self.train, self.test - self.val)


def least_rows(pred_len: int) -> int:
    """That the forecast task needs, in its longest series."""
    return max(2 * pred_len, LEAST_ROWS)


def forecast_split(panel: Panel, pred_len: int) -> Integers:
    """`[3, S]`: TSlib's shares of each series. A short one holds out more, up to a horizon each."""
    series, has_value = panel.series, panel.has_target()
    rows = series.reduce(np.add, has_value)
    if rows.max() < (needed := least_rows(pred_len)):
        whose = f"the longest series of {panel.name}" if len(series) > 1 else panel.name
        way_out = f", or use --pred_len {rows.max() // 2} or less" * bool(rows.max() >= LEAST_ROWS)
        raise InputError(
            f"{whose} has {rows.max():,} rows with a value, and forecasting {pred_len:,} steps "
            f"takes {needed:,}. Add more rows{way_out}."
        )
    test = np.maximum((rows * 0.2).astype(int), np.minimum(pred_len, rows // 4))
    val = rows - (rows * 0.2).astype(int) - (rows * 0.7).astype(int)
    val = np.maximum(val, np.minimum(pred_len, rows // 6)).clip(max=rows - test - 1)
    # Counted in the rows that have a value, so that no part is all gap.
    places = rows.cumsum() - np.stack([test + val, test])
    borders = np.append(np.flatnonzero(has_value), len(panel))[places] - series.offsets
    return np.vstack([np.minimum(borders, series.lengths), series.lengths])


def split(panel: Panel, fixed: tuple[int, int, int] | None, seq_len: int, pred_len: int) -> Borders:
    """A benchmark's `fixed` borders, or else 70%, 10% and 20% of the rows that have a value."""
    filled = np.flatnonzero(~np.isnan(panel.values).all(axis=1))
    if not len(filled):
        raise InputError(f"{panel.name} has no values. Check --columns and --na_values.")
    starts = np.append(filled, len(panel))  # so that no part is all gap
    borders = Borders(*fixed or starts[list(_by_share(len(filled)))].tolist())
    if len(panel) < borders.test:
        raise InputError(
            f"{panel.name} has {len(panel):,} rows; this benchmark's split needs {borders.test:,}. "
            "Use the whole file, or --data custom to split it 70/10/20."
        )
    if borders.longest_horizon(seq_len) >= pred_len:
        return borders

    lengths = f"seq_len {seq_len} with pred_len {pred_len}"
    if fixed:
        problem = (
            f"{panel.name} has {borders.train:,} train and {borders.val - borders.train:,} "
            f"validation rows; {lengths} needs {seq_len + pred_len:,} and {pred_len:,}."
        )
    else:
        needed = _rows_needed(seq_len, pred_len)
        problem = f"{panel.name} has {len(filled):,} rows; {lengths} needs about {needed:,}."
    other = " Or use --task_name forecast, which needs fewer rows." * (not fixed)
    raise InputError(f"{problem} {_way_out(borders, seq_len, pred_len)}{other}")


def _by_share(rows: int) -> Borders:
    return Borders(int(rows * 0.7), rows - int(rows * 0.2), rows)


def _rows_needed(seq_len: int, pred_len: int) -> int:
    at_least = max((seq_len + pred_len) * 10 // 7, pred_len * 10)
    return next(
        rows
        for rows in itertools.count(at_least)
        if _by_share(rows).longest_horizon(seq_len) >= pred_len
    )


def _way_out(borders: Borders, seq_len: int, pred_len: int) -> str:
    horizon = min(pred_len, borders.longest_horizon(1))
    if horizon < 1:
        return "Add more rows."
    lookback = min(seq_len, borders.train - horizon)
    limits = [f"--seq_len {lookback} or less"] * (lookback < seq_len)
    limits += [f"--pred_len {horizon} or less"] * (horizon < pred_len)
    return f"Use {' and '.join(limits)}."
