"""A blend of other models, weighted by a backtest. exp/exp_auto.py fits it.

Its members forecast, each from windows of its own. This model only says which inputs a blend takes.
"""

from typing import Any

from torch import Tensor

from models.libraries.base import LibraryModel


class Model(LibraryModel):
    used_options = ("time_limit", "members", "member_flags", "seasons", "pretrained", "revision")

    def __init__(self, configs: Any) -> None:
        super().__init__()

    def forward(self, *unused: Tensor | None, known: Tensor, static: Tensor, zero: Tensor) -> Any:
        raise NotImplementedError("a Blend asks its members")
