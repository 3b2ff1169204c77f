"""The seasons that a model of quantiles goes by."""

import numpy as np
import torch

from data_provider.panel import Panel
from exp.training.auto.cycle import find_cycle
from exp.training.auto.lookback import seasons, typical_length

SAMPLED_CHANNELS, MOST_ROWS = 64, 8192
TRAIN_SHARE = 0.7
LEAST_DAY = 24  # a cycle of so many steps, with no calendar to go by, may well be a day


def choose_seasons(panel: Panel, horizon: int, cycle: int | None) -> tuple[int, ...]:
    """The main one, and then the others from the shortest on. The series go through each of them.

    A wrong one costs little, since the model weighs each season by its errors.
    """
    if cycle in (0, 1):
        return ()
    rows, lengths = typical_length(panel), seasons(panel)
    found = 0 if cycle else _found(panel, int(TRAIN_SHARE * rows), lengths, horizon)
    if found and not lengths:
        lengths = [found]
    elif found and lengths[0] % found and all(found - n not in (0, 1) for n in lengths):
        lengths = [found, *lengths] if found % lengths[0] else sorted([*lengths, found])
    lengths = [cycle, *lengths] if cycle else lengths
    if lengths and not panel.schema.calendar and lengths[0] >= LEAST_DAY:
        lengths.append(7 * lengths[0])
    return tuple(dict.fromkeys(n for n in lengths if n == cycle or 1.5 * n <= rows))


def _found(panel: Panel, rows: int, usual: list[int], horizon: int) -> int:
    """In the first `rows` of some series, as channels side by side."""
    series, order = panel.series, panel.series.labels.argsort()
    long = order[series.lengths[order] >= typical_length(panel)]
    first = series.offsets[long[:: -(-len(long) // SAMPLED_CHANNELS)]]
    targets = panel.targets[:, :: -(-panel.targets.shape[1] * len(first) // SAMPLED_CHANNELS)]
    steps = np.arange(max(rows - MOST_ROWS, 0), rows)
    table = torch.tensor(targets[steps[:, None] + first]).flatten(1)
    if not len(table):
        return 0
    table = (table - table.nanmedian(0).values).nan_to_num()
    table = (table / table.abs().mean(0).clamp(min=1e-300)).clamp(-5, 5)  # a spike has no period
    return find_cycle(table, torch.arange(len(table)), usual, horizon)
