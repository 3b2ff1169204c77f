"""PatchTST (Nie et al., 2023) as TSlib builds it: a transformer over each channel's patches."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.Dropout import Dropout
from layers.Normalization import window_statistics
from layers.TransformerLayer import encoder
from layers.WindowForecaster import WindowForecaster

PATCH_LEN, STRIDE = 16, 8  # TSlib's PatchTST reads no flag for these


class Model(WindowForecaster):
    reads_past = False

    def __init__(self, configs: Any) -> None:
        super().__init__()
        L, D = configs.seq_len, configs.d_model
        self.padding = max(STRIDE, PATCH_LEN - L)
        N = (L + self.padding - PATCH_LEN) // STRIDE + 1
        self.embed = nn.Linear(PATCH_LEN, D, bias=False)
        self.position = nn.Buffer(_sinusoids(N, D), persistent=False)
        self.encoder = encoder(configs)
        self.norm = nn.BatchNorm1d(D)
        self.head = nn.Linear(N * D, configs.pred_len)
        self.dropout = Dropout(configs.dropout)

    def forecast(self, x: Tensor) -> Tensor:
        mean, std = window_statistics(x)
        x = F.pad((x - mean) / std, (0, self.padding), mode="replicate")
        z = self.embed(x.unfold(-1, PATCH_LEN, STRIDE)) + self.position  # [B, C, N, D]
        z = self.encoder(self.dropout(z))
        tokens = z.flatten(0, 2)
        self.norm.train(self.training and len(tokens) > 1)  # a single one has no variance
        z = self.norm(tokens).view_as(z)
        return self.dropout(self.head(z.flatten(2))) * std + mean  # [B, C, H]


def _sinusoids(length: int, dim: int) -> Tensor:
    """`[length, dim]`: sines and cosines in turn, of wavelengths from 2π to 10,000 · 2π."""
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, dim, 2) / dim)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :dim]
