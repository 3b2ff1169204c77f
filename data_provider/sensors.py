"""Which channels have enough values to be learned and validated."""

from collections.abc import Collection
from typing import Any

import numpy as np

from data_provider.errors import InputError, listing
from data_provider.splits import Borders
from data_provider.table import Table


def without_empty(table: Table, needed: Collection[str]) -> Table:
    return _without(table, np.isnan(table.values).all(axis=0), "empty", needed)


def without_dead(table: Table, borders: Borders, needed: Collection[str]) -> Table:
    """A channel that is `needed` is refused, and not left out."""
    is_late = (~np.isnan(table.values[: borders.train])).sum(axis=0) < 2
    table = _without(table, is_late, "starting too late to be learned", needed)
    known = ~np.isnan(table.values[borders.train :])
    rows = np.flatnonzero(known[: borders.val - borders.train].any(axis=1))
    has_ended = ~known[rows[len(rows) // 2] :].any(axis=0)  # one that comes back had an outage
    return _without(table, has_ended, "ending too early to be validated", needed)


def _without(table: Table, unfit: Any, reason: str, needed: Collection[str]) -> Table:
    if not (names := [table.columns[i] for i in np.flatnonzero(unfit)]):
        return table
    asked = {name.casefold() for name in needed}
    if lost := names if unfit.all() else [name for name in names if name.casefold() in asked]:
        raise InputError(
            f"{table.name}: {listing(lost)} cannot be forecast, as {reason}. Choose another "
            "--target or other --columns, or cut the file to the time that has values."
        )
    kept = table.select([table.columns[i] for i in np.flatnonzero(~unfit)])
    return kept.noting(f"left out, as {reason}: {listing(names)}")
