"""A lone value far beyond all others, as from a typing error, would rule a fit and its bounds."""

from dataclasses import replace

import numpy as np

from data_provider.errors import listing
from data_provider.panel import Panel, Values

FAR = 5  # times the range of the others
LEAST_ROWS = 12  # that show a range


def ranges(panel: Panel) -> Values:
    """`[2, S, C]`: each series' lowest and highest values."""
    return np.stack([panel.series.reduce(how, panel.values) for how in (np.fmin, np.fmax)])


def without_outliers(panel: Panel, earlier: Values | None = None) -> Panel:
    """With NaN in their place. `earlier` are the `ranges` of training, NaN for a new series.

    A value that comes twice is no outlier. Nor is the last one before a forecast, which may be the
    start of a new level.
    """
    series, values, ends = panel.series, panel.values, ranges(panel)
    is_far = np.zeros(values.shape, dtype=bool)
    for side, how in enumerate((np.fmin, np.fmax)):
        is_end = values == series.spread(ends[side])
        rest = ends.copy()
        rest[side] = series.reduce(how, np.where(is_end, np.nan, values))
        if earlier is not None:
            rest = np.stack([np.fmin(rest[0], earlier[0]), np.fmax(rest[1], earlier[1])])
        width, gap = rest[1] - rest[0], (ends[side] - rest[side]) * (2 * side - 1)
        is_lone = (width > 0) & (gap > FAR * width) & (series.lengths >= LEAST_ROWS)[:, None]
        if is_lone.any():
            is_far |= is_end & series.spread(is_lone & (series.reduce(np.add, is_end) == 1))
    is_far[series.offsets + series.lengths - 1] &= earlier is None
    if not is_far.any():
        return panel
    rows, columns = (places[:5] for places in is_far.nonzero())
    whose = np.searchsorted(series.offsets, rows, "right") - 1
    times = panel.time.index()[rows - series.offsets[whose] + series.starts[whose]]
    found = [
        f"{values[row, column]:g} in {f'{name} {panel.columns[column]}'.strip()} at {time}"
        for row, column, name, time in zip(rows, columns, series.names()[whose], times, strict=True)
    ]
    return replace(panel, values=np.where(is_far, np.nan, values)).noting(
        f"the model skips {is_far.sum():,} lone outlier(s), far beyond all other values: "
        + listing(found)
    )
