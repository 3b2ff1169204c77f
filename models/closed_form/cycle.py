"""A cycle's pattern, as the mean at each phase."""

from torch import Tensor
from torch.nn import functional as F


def phase_means(rows: Tensor, clock: Tensor, length: int, observed: Tensor | None = None) -> Tensor:
    """`[length, C]`: the mean at each phase of `rows` `[T, C]`, less their straight-line trend."""
    phase, time = clock % length, (clock - clock[0]).to(rows.dtype)
    time = F.normalize(time - time.mean(), dim=0)
    rows = rows - rows.mean(0) - time.outer(time @ rows)  # a trend would make a sawtooth
    # Filled-in values count only at a phase that has hardly any other.
    counted = rows.new_ones(len(rows), 1) if observed is None else observed.float().clamp(min=0.02)
    sums, counts = (
        rows.new_zeros(length, terms.shape[1]).index_add_(0, phase, terms)
        for terms in (rows * counted, counted)
    )
    return sums / counts.clamp(min=1e-6)


def less_pattern(rows: Tensor, clock: Tensor, pattern: Tensor) -> Tensor:
    return rows - pattern[clock % len(pattern)]


def less_cycle(rows: Tensor, clock: Tensor, T: int, length: int) -> Tensor:
    """Without the pattern that the first T rows show."""
    return less_pattern(rows, clock, phase_means(rows[:T], clock[:T], length))
