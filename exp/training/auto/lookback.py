"""How far back a model looks, from the seasons, the horizon and the series' lengths."""

from collections.abc import Sequence

import numpy as np

from data_provider.panel import Panel

USUAL, LONGEST, LONGEST_MASKED = 96, 512, 1100  # rows
LONGEST_SEASON = 2016  # that a masked model looks back over: a week by five minutes
MOST_PATCHES_AHEAD = 8
SEASONS = 4  # of the shortest, where there is room


def seasons(panel: Panel) -> list[int]:
    """Those of the calendar, from the shortest on."""
    calendar = panel.schema.calendar
    return [length for length in (calendar.cycles() if calendar else ()) if length > 1]


def typical_length(panel: Panel) -> int:
    """That of the series in which the median row lies."""
    lengths = np.sort(panel.series.lengths)
    return int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])


def usual_season(panel: Panel) -> int:
    """The calendar's shortest, if the series go through it."""
    return next((n for n in seasons(panel)[:1] if 1.5 * n <= typical_length(panel)), 0)


def choose_lookback(panel: Panel, horizon: int, cycle: int | None) -> int:
    """Some short seasons and a long one, and two horizons; but half a series at most."""
    rows, season = typical_length(panel), cycle or usual_season(panel)
    if not season or (not cycle and season > 3 * LONGEST):
        return max(min(max(USUAL, min(2 * horizon, LONGEST)), rows // 2), 1)
    longer = [n + season for n in seasons(panel) if 4 * n <= rows and n + season <= LONGEST]
    wanted = min(max(SEASONS * season, 2 * horizon, *longer), LONGEST, rows // 2)
    return max(wanted, season) if longer[1:] else max(wanted // season, 1) * season


def choose_long_lookback(panel: Panel, horizon: int, seasons: Sequence[int]) -> int:
    """For a model that is told what a window lacks: several of each season, or a whole series."""
    rows = typical_length(panel)
    main, *longer = [n for n in seasons if n <= LONGEST_SEASON] or [1]
    wanted = max(USUAL, 12 * main, 4 * horizon, *(4 * (n + horizon) for n in longer))
    needed = max(horizon, 3 * main, *(n + min(main, 4 * horizon) for n in longer))
    return max(min(wanted, max(LONGEST_MASKED, needed), rows), 2)


def choose_patch_len(horizon: int, season: int) -> int:
    """A season, unless that is far longer than the horizon. Several, for a long horizon."""
    length = season if 4 <= season <= max(2 * horizon, 24) else min(max(horizon, 4), 48)
    return length * -(-horizon // (MOST_PATCHES_AHEAD * length))
