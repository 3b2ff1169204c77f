"""Which channels a channel listens to: a differentiable top-k over a matrix of edge logits."""

import math

import torch
from torch import Tensor


def choose_edges(
    logits: Tensor, k: int, tau_fw: float, tau_bw: float, *, noisy: bool
) -> tuple[Tensor, Tensor]:
    """Each row's `k` best other channels, best first, and their weights: two `[C, K]` tensors.

    The weights are a softmax at `tau_fw` that has the gradient of a softmax at `tau_bw`.
    """
    if noisy:  # Gumbel noise turns the top k into a sample without replacement
        logits = logits - torch.empty_like(logits).exponential_().log()
    itself = torch.eye(len(logits), dtype=torch.bool, device=logits.device)
    scores, sources = logits.masked_fill(itself, -math.inf).topk(k)  # [C, K]
    sharp = (scores.detach() / tau_fw).softmax(-1)
    soft = (scores / tau_bw).softmax(-1)
    return sources, sharp + (soft - soft.detach())
