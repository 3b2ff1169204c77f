"""Repeat the last value: the error that any forecaster has to beat."""

from typing import Any

from torch import Tensor, nn


class Model(nn.Module):
    ignored_options = ("label_len", "embed", "freq")

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.pred_len = configs.pred_len

    def forward(
        self,
        x_enc: Tensor,
        x_mark_enc: Tensor | None = None,
        x_dec: Tensor | None = None,
        x_mark_dec: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        return x_enc[:, -1:].expand(-1, self.pred_len, -1)  # [B, H, C]
