"""A lone spike, as from a typing error, would rule a fit and its intervals."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from data_provider.calendars import Integers
from data_provider.errors import listing
from data_provider.panel import Panel, Values

FAR = 5  # times the largest other change
LEAST_CHANGES = 10  # that show how large they can be
RARE = 3  # standard deviations of a known input


def without_outliers(panel: Panel, season: int, earlier: Values | None = None) -> Panel:
    """With NaN in their place. A series has one at most, by steps and by seasons.

    Before a forecast, `earlier` has the ranges of training. A value near those is kept, and so is
    the last, which may be the start of a new level.
    """
    series, values = panel.series, panel.values
    found = np.hstack([_spikes(panel, lag) for lag in {1, season or 1}])
    rows, columns = np.unique(found, axis=1)
    whose = series.whose(rows)
    is_kept = _is_explained(panel, rows, whose)
    if earlier is not None:
        low, high = earlier[:, whose, columns]
        is_kept |= np.abs(values[rows, columns] - (low + high) / 2) <= high - low
        is_kept |= rows == series.last_rows(1)[whose, 0]
    if is_kept.all():
        return panel
    rows, columns, whose = rows[~is_kept], columns[~is_kept], whose[~is_kept]
    times = panel.time.index()[rows - series.offsets[whose] + series.starts[whose]]
    named: Iterable[str] = (
        f"{values[row, column]:g} in {f'{name} {panel.columns[column]}'.strip()} at {time}"
        for row, column, name, time in zip(
            rows[:3], columns, series.take(whose).names(), times, strict=False
        )
    )
    note = f"the model skips {len(rows):,} lone outlier(s), such as {listing([*named])}"
    values = values.copy()
    values[rows, columns] = np.nan
    return replace(panel, values=values).noting(note)


def _spikes(panel: Panel, lag: int) -> Integers:
    """`[2, spikes]`, rows and columns. The changes to and from one dwarf its series' others."""
    series, change = panel.series, panel.changes(lag)
    size = np.abs(change)
    is_large = size > series.spread(series.reduce(np.fmax, size) / FAR)
    large, moving = series.reduce(np.add, is_large), series.reduce(np.add, size > 0)
    rows, columns = np.nonzero(is_large & series.spread((large <= 2) & (moving >= LEAST_CHANGES)))
    is_alone = large[series.whose(rows), columns] == 1
    later = (rows + lag).clip(max=len(change) - 1)
    back = np.where(rows + lag < len(change), change[later, columns], np.nan)
    returns = is_large[later, columns] & (back * change[rows, columns] < 0)
    # At an end or beside a gap, only one of its two changes shows.
    is_last, is_first = is_alone & np.isnan(back), is_alone & np.isnan(change[rows - lag, columns])
    return np.stack([rows - lag * (is_first & ~is_last), columns])[:, returns | is_last | is_first]


def _is_explained(panel: Panel, rows: Integers, whose: Integers) -> np.ndarray:
    """Whether a known input is out of the ordinary there too, as on a holiday."""
    if not (len(rows) and panel.known.shape[1]):
        return np.zeros(len(rows), dtype=bool)
    known, series = np.nan_to_num(panel.known), panel.series
    mean, square = (series.reduce(np.add, k) / series.lengths[:, None] for k in (known, known**2))
    away = np.square(known[rows] - mean[whose])
    return np.asarray((away > RARE**2 * (square - mean**2)[whose].clip(1e-9)).any(axis=1))
