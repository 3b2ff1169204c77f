"""From a series to a sequence of embedded patches."""

import math

import torch
from torch import Tensor, nn


class PatchEmbedding(nn.Module):
    """`[B, C, L]` to `[B, C, N, D]`, with learned position and channel embeddings.

    The last patch ends on the newest value. Where patches do not divide L, the first one is
    filled by repeating the oldest value.
    """

    def __init__(self, n_channel: int, seq_len: int, patch_len: int, stride: int, dim: int) -> None:
        super().__init__()
        if stride > patch_len:
            raise ValueError(
                f"stride {stride} with patch_len {patch_len} would skip values. "
                f"Use a stride of {patch_len} or less."
            )
        self.patch_len, self.stride = min(patch_len, seq_len), stride
        self.n_patch = math.ceil((seq_len - self.patch_len) / stride) + 1
        self.padding = (self.n_patch - 1) * stride + self.patch_len - seq_len
        self.project = nn.Linear(self.patch_len, dim)
        self.position = nn.Parameter(0.02 * torch.randn(self.n_patch, dim))
        self.channel = nn.Parameter(0.02 * torch.randn(n_channel, 1, dim))

    def forward(self, x: Tensor) -> Tensor:
        if self.padding:
            x = torch.cat([x[..., :1].expand(-1, -1, self.padding), x], dim=-1)
        patches = x.unfold(-1, self.patch_len, self.stride)  # [B, C, N, patch_len]
        return self.project(patches) + (self.position + self.channel)  # [B, C, N, D]
