"""iTransformer (Liu et al., 2024): a transformer whose tokens are whole channels."""

from typing import Any

import torch
from torch import Tensor, nn

from layers.Dropout import Dropout
from layers.Normalization import window_statistics
from layers.TransformerLayer import encoder


class Model(nn.Module):
    ignored_options = ("label_len",)
    streamlined = True

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.embed = nn.Linear(configs.seq_len, configs.d_model)
        self.dropout = Dropout(configs.dropout)
        self.encoder = encoder(configs)
        self.norm = nn.LayerNorm(configs.d_model)
        self.head = nn.Linear(configs.d_model, configs.pred_len)

    def forward(
        self,
        x_enc: Tensor,
        x_mark_enc: Tensor | None = None,
        x_dec: Tensor | None = None,
        x_mark_dec: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        mean, std = window_statistics(x_enc.mT)
        series = (x_enc.mT - mean) / std  # [B, C, L]
        if x_mark_enc is not None:  # each calendar feature is one more token
            series = torch.cat([series, x_mark_enc.mT], dim=1)
        z = self.encoder(self.dropout(self.embed(series)))[:, : x_enc.shape[2]]  # [B, C, D]
        return (self.head(self.norm(z)) * std + mean).mT  # [B, H, C]
