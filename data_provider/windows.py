"""Batches of sliding windows over a series that sits on the device."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from data_provider.dataset import Dataset
from data_provider.time_marks import time_marks


class Batch(NamedTuple):
    x_enc: Tensor  # [B, L, C]
    x_mark_enc: Tensor | None  # [B, L, marks]
    x_dec: Tensor | None  # [B, label_len + H, C]: known rows, then zeros
    x_mark_dec: Tensor | None  # [B, label_len + H, marks]
    clock: Tensor | None  # [B]: the time of the first row, in steps
    target: Tensor  # [B, H, C], with NaN where a value is missing


@dataclass(frozen=True)
class Windows:
    """Every run of `seq_len + pred_len` rows, at stride 1.

    A batch keeps the series' layout in memory. It leaves out the marks if there are none, and the
    decoder's input if there is no `label_len`.
    """

    values: Tensor  # [rows, C], with missing ones filled in
    truth: Tensor | None  # [rows, C], with NaN for those; None if there are none
    marks: Tensor | None  # [rows, marks]
    clock: Tensor | None  # [rows]; None for a series by row number
    seq_len: int
    label_len: int | None
    pred_len: int

    @classmethod
    def of(
        cls,
        data: Dataset,
        rows: slice,
        lengths: tuple[int, int, int],
        embed: str,
        freq: str,
        device: torch.device,
    ) -> Self:
        """The windows within `rows`, of `lengths` = (seq_len, label_len, pred_len)."""
        values = data.scaled(rows)
        marks = time_marks(data.stamps(rows), len(values), embed, freq)
        truth, clock = (
            None if array is None else torch.from_numpy(array).to(device)
            for array in (data.truth(rows), data.clock(rows))
        )
        inputs, fields = (torch.from_numpy(array).to(device) for array in (values, marks))
        return cls(inputs, truth, fields, clock, *lengths)

    @property
    def targets(self) -> Tensor:
        return self.values if self.truth is None else self.truth

    def __len__(self) -> int:
        return len(self.values) - self.seq_len - self.pred_len + 1

    def by_channel(self) -> Self:
        """With each channel's steps side by side in memory, for a model that works along time."""
        truth = None if self.truth is None else self.truth.T.contiguous().T
        return replace(self, values=self.values.T.contiguous().T, truth=truth)

    def batch(self, starts: Tensor) -> Batch:
        """The windows that begin at the rows `starts`."""
        L, H, known = self.seq_len, self.pred_len, self.label_len
        x_enc, target = _cut(self.values, starts, L), _cut(self.targets[L:], starts, H)
        marks = None if self.marks is None else _cut(self.marks, starts, L)
        x_dec = x_mark_dec = None
        if known is not None:
            x_dec = F.pad(x_enc[:, L - known :], (0, 0, 0, H))
        if known is not None and self.marks is not None:
            x_mark_dec = _cut(self.marks[L - known :], starts, known + H)
        clock = None if self.clock is None else self.clock.index_select(0, starts)
        return Batch(x_enc, marks, x_dec, x_mark_dec, clock, target)


def _cut(series: Tensor, starts: Tensor, length: int) -> Tensor:
    """`[B, length, columns]`, copied in the order in which `series` lies in memory."""
    if not series.is_cpu:  # another back end may build all the windows of a view first
        return F.embedding(starts[:, None] + torch.arange(length, device=starts.device), series)
    windows = series.unfold(0, length, 1)  # [rows, columns, length]
    if series.is_contiguous():
        return windows.mT.index_select(0, starts)
    return windows.index_select(0, starts).mT
