"""Which channels have enough values to be learned and validated."""

from collections.abc import Collection
from typing import Any

import numpy as np

from data_provider.errors import InputError, listing
from data_provider.panel import Panel
from data_provider.splits import Borders


def without_empty(panel: Panel, needed: Collection[str]) -> Panel:
    """A channel that is `needed` is refused, and not left out."""
    return _without(panel, np.isnan(panel.values).all(axis=0), "empty", needed)


def without_late(panel: Panel, end: int, needed: Collection[str]) -> Panel:
    """`end` is that of the rows that are learned."""
    is_late = (~np.isnan(panel.values[:end])).sum(axis=0) < 2
    return _without(panel, is_late, "starting too late to be learned", needed)


def without_ended(panel: Panel, borders: Borders, needed: Collection[str]) -> Panel:
    known = ~np.isnan(panel.values[borders.train :])
    rows = np.flatnonzero(known[: borders.val - borders.train].any(axis=1))
    has_ended = ~known[rows[len(rows) // 2] :].any(axis=0)  # one that comes back had an outage
    return _without(panel, has_ended, "ending too early to be validated", needed)


def _without(panel: Panel, unfit: Any, reason: str, needed: Collection[str]) -> Panel:
    if not (names := [panel.columns[i] for i in np.flatnonzero(unfit)]):
        return panel
    asked = {name.casefold() for name in needed}
    if (
        lost := names
        if unfit[panel.schema.target_channels].all()
        else [name for name in names if name.casefold() in asked]
    ):
        raise InputError(
            f"{panel.name}: {listing(lost)} cannot be forecast, as {reason}. Choose another "
            "--target or other --columns, or cut the file to the time that has values."
        )
    n_past = int((~unfit)[: len(panel.schema.past)].sum())
    kept = panel.select([panel.columns[i] for i in np.flatnonzero(~unfit)], n_past)
    return kept.noting(f"left out, as {reason}: {listing(names)}")
