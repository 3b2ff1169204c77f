"""For each of many channels, the few others that are worth a closer look as its sources."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

WIDE, CANDIDATES = 256, 48
MOST_ROWS, LEVELS = 4096, 256  # the last rows that are looked at; the means that sum them up
TARGETS_AT_ONCE = 256
KNOWN = 10.0  # above any correlation


def usual_candidates(n_channel: int) -> int | None:
    """None stands for all channels."""
    return CANDIDATES if n_channel > WIDE else None


def shortlist(rows: Tensor, count: int, known: Sequence[tuple[int, int, float]] = ()) -> Tensor:
    """`[C, count]` sources for the channels of `rows` `[T, C]`. The `known` edges come first.

    No lag is tried here. A shift in time leaves the size of each frequency as it is, so a
    follower's spectrum has the same chance peaks as its leader's. Half of the list are the channels
    with the most similar spectrum, and the rest those whose level moves most alike.
    """
    rows, C = rows[-MOST_ROWS:].T, rows.shape[1]
    sizes = torch.fft.rfft(rows.diff(prepend=rows[:, :1])).abs()
    peaks = sizes / F.avg_pool1d(sizes, 15, 1, 7, count_include_pad=False).clamp(min=1e-12)
    levels = F.adaptive_avg_pool1d(rows, min(LEVELS, rows.shape[1]))
    peaks, levels = (F.normalize(x - x.mean(1, keepdim=True)) for x in (peaks, levels))
    edges = torch.tensor(sorted(known, key=lambda edge: edge[2])).view(-1, 3)[:, :2].long()
    parts = []
    for targets in torch.arange(C).split(TARGETS_AT_ONCE):
        first = int(targets[0])
        alike, scores = peaks[targets] @ peaks.T, (levels[targets] @ levels.T).abs_()
        alike.diagonal(first).fill_(-torch.inf)
        scores.scatter_(1, alike.topk(count // 2).indices, 2.0)
        own = edges[torch.isin(edges[:, 0], targets)]
        scores[own[:, 0] - first, own[:, 1]] = KNOWN + torch.arange(len(own))
        scores.diagonal(first).fill_(-torch.inf)
        parts.append(scores.topk(count).indices)
    return torch.cat(parts)
