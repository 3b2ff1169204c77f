"""Where a backtest's forecasts start."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from data_provider.calendars import Integers
from data_provider.errors import InputError
from data_provider.panel import Panel
from data_provider.splits import least_rows
from exp.training.auto.lookback import typical_length

USUAL_WINDOWS = 5


def last_horizons(panel: Panel, H: int, windows: int | None) -> Integers:
    """`[windows, S]`: the rows that each series has seen; 0 if it takes no part."""
    lengths = panel.series.lengths
    most = (lengths.max() - least_rows(H)) // H
    count = windows or max(min(USUAL_WINDOWS, most, typical_length(panel) // (3 * H)), 1)
    if count > most:
        way_out = f"Use --windows {most} or less" if most > 0 else "Lower --pred_len"
        raise InputError(
            f"{panel.name} has {lengths.max():,} rows in its longest series. {count:,} window(s) "
            f"of {H:,}, after {least_rows(H):,} rows to learn from, take more. {way_out}."
        )
    return (lengths - H * np.arange(count, 0, -1)[:, None]).clip(0)


def at_times(panel: Panel, H: int, cutoffs: Sequence[str]) -> Integers:
    """The same, for the last times that are seen."""
    times, series = panel.time.index(), panel.series
    steps = np.unique([times.searchsorted(_time(text, times), "right") for text in cutoffs])
    rows = steps[:, None] - series.starts
    if rows[0].max() < least_rows(H) or steps[-1] >= len(times):
        first = times[min(least_rows(H), len(times)) - 1]
        raise InputError(
            f"--cutoffs must leave {least_rows(H):,} rows to learn from, and one to score. "
            f"For {panel.name}, choose times from {first} to before {times[-1]}."
        )
    rows = np.where(rows < series.lengths, rows.clip(0), 0)
    if not rows.any(axis=1).all():
        raise InputError(f"no series of {panel.name} goes on past one of the --cutoffs. Remove it.")
    return rows


def _time(text: str, times: pd.Index) -> pd.Timestamp | float:
    try:
        if not isinstance(times, pd.DatetimeIndex):
            return float(text)
        stamp = pd.to_datetime(text, format="ISO8601")
        if stamp.tz and times.tz is None:
            raise ValueError
        return stamp if stamp.tz else stamp.tz_localize(times.tz, True, "shift_forward")
    except ValueError:
        raise InputError(
            f"--cutoffs takes times such as '{times[len(times) // 2]}', not {text!r}."
        ) from None
