"""Where the train, validation and test rows lie, and whether the windows fit into them."""

import itertools
from typing import Literal, NamedTuple

import numpy as np

from data_provider.errors import InputError
from data_provider.table import Table

Part = Literal["train", "val", "test"]


class Borders(NamedTuple):
    """The row at which each part ends."""

    train: int
    val: int
    test: int

    def rows(self, part: Part, context: int = 0) -> slice:
        """A part's rows, with `context` earlier ones, so that its first target is its first row."""
        start = {"train": 0, "val": self.train - context, "test": self.val - context}[part]
        return slice(start, getattr(self, part))

    def windows(self, part: Part, seq_len: int, pred_len: int) -> int:
        rows = self.rows(part, context=seq_len)
        return rows.stop - rows.start - seq_len - pred_len + 1

    def longest_horizon(self, seq_len: int) -> int:
        return min(self.train - seq_len, self.val - self.train, self.test - self.val)


def split(table: Table, fixed: tuple[int, int, int] | None, seq_len: int, pred_len: int) -> Borders:
    """A benchmark's `fixed` borders, or else 70%, 10% and 20% of the rows that have a value."""
    filled = np.flatnonzero(~np.isnan(table.values).all(axis=1))
    if not len(filled):
        raise InputError(f"{table.name} has no values. Check --columns and --na_values.")
    starts = np.append(filled, len(table))  # so that no part is all gap
    borders = Borders(*fixed or starts[list(_by_share(len(filled)))].tolist())
    if len(table) < borders.test:
        raise InputError(
            f"{table.name} has {len(table):,} rows; this benchmark's split needs {borders.test:,}. "
            "Use the whole file, or --data custom to split it by share."
        )
    if borders.longest_horizon(seq_len) >= pred_len:
        return borders

    lengths = f"seq_len {seq_len} with pred_len {pred_len}"
    if fixed:
        problem = (
            f"{table.name} has {borders.train:,} train and {borders.val - borders.train:,} "
            f"validation rows; {lengths} needs {seq_len + pred_len:,} and {pred_len:,}."
        )
    else:
        needed = _rows_needed(seq_len, pred_len)
        problem = f"{table.name} has {len(filled):,} rows; {lengths} needs about {needed:,}."
    raise InputError(f"{problem} {_way_out(borders, seq_len, pred_len)}")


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
