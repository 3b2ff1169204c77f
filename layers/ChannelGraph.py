"""Which channels a channel listens to: a differentiable top-k of edge logits, and their start."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

TARGETS_AT_ONCE = 32  # keeps all the lags of all the pairs from being in memory together


def choose_edges(
    logits: Tensor, k: int, tau_fw: float, tau_bw: float, *, noisy: bool
) -> tuple[Tensor, Tensor]:
    """Each row's `k` best other channels, best first, and their weights: two `[C, K]` tensors.

    The weights are a softmax at `tau_fw` that has the gradient of a softmax at `tau_bw`.
    """
    # Gumbel noise turns the top k into a sample without replacement.
    logits = logits - torch.empty_like(logits).exponential_().log_() if noisy else logits.clone()
    logits.diagonal().fill_(-math.inf)
    scores, sources = logits.topk(k)  # [C, K]
    sharp = (scores.detach() / tau_fw).softmax(-1)
    soft = (scores / tau_bw).softmax(-1)
    return sources, sharp + (soft - soft.detach())


def lead_strength(rows: Tensor, max_lag: int) -> Tensor:
    """How well each channel of `[T, C]` foretells each other one: `[target, source]`, in [0, 1].

    It is the largest absolute correlation of the target's changes with the source's, 1 to
    `max_lag` steps earlier. Changes, because any two slow series correlate at every lag.
    """
    changes = rows.diff(dim=0)
    changes = F.normalize(changes - changes.mean(0), dim=0).T  # [C, T]
    # A block of the source meets the same block of the target and the next, so no lag wraps round.
    size = 2 * max_lag
    changes = F.pad(changes, (0, max_lag + -changes.shape[1] % max_lag))
    blocks = changes.unfold(1, size, max_lag).permute(2, 0, 1)  # [size, C, blocks]
    targets = torch.fft.rfft(blocks, dim=0).contiguous()  # [frequencies, C, blocks]
    sources = torch.fft.rfft(blocks[:max_lag], size, dim=0).mH.contiguous()
    strengths = [
        torch.fft.irfft(some @ sources, size, dim=0)[1 : max_lag + 1].abs().amax(0)
        for some in targets.split(TARGETS_AT_ONCE, dim=1)
    ]
    return torch.cat(strengths)
