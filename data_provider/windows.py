"""Batches of sliding windows over a series that sits on the device."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from data_provider.clock import clock
from data_provider.dataset import Dataset
from data_provider.splits import Part
from data_provider.time_marks import time_marks


class Batch(NamedTuple):
    x_enc: Tensor  # [B, L, C]
    x_mark_enc: Tensor  # [B, L, marks]
    x_dec: Tensor  # [B, label_len + H, C]: known rows, then zeros
    x_mark_dec: Tensor  # [B, label_len + H, marks]
    clock: Tensor | None  # [B]: the time of the first row, in steps
    target: Tensor  # [B, H, C]


@dataclass(frozen=True)
class Windows:
    """Every run of `seq_len + pred_len` rows, at stride 1."""

    values: Tensor  # [rows, C]
    marks: Tensor  # [rows, marks]
    clock: Tensor | None  # [rows]; None for a series by row number
    seq_len: int
    label_len: int
    pred_len: int

    @classmethod
    def of(
        cls,
        data: Dataset,
        part: Part,
        lengths: tuple[int, int, int],
        embed: str,
        freq: str,
        device: torch.device,
    ) -> Self:
        """One part's windows, of `lengths` = (seq_len, label_len, pred_len)."""
        rows = data.borders.rows(part, context=lengths[0])
        values = torch.from_numpy(data.scaled(rows))
        stamps = None if data.table.stamps is None else data.table.stamps[rows]
        marks = torch.from_numpy(time_marks(stamps, len(values), embed, freq))
        steps = None
        if stamps is not None and data.time_step is not None:
            steps = torch.from_numpy(clock(stamps, data.time_step)).to(device)
        return cls(values.to(device), marks.to(device), steps, *lengths)

    def __len__(self) -> int:
        return len(self.values) - self.seq_len - self.pred_len + 1

    def batches(self, size: int, starts: Tensor | None = None) -> Iterator[Batch]:
        """The windows that begin at the rows `starts`; by default all, in order."""
        starts = torch.arange(len(self)) if starts is None else starts
        return map(self.batch, starts.to(self.values.device).split(size))

    def batch(self, starts: Tensor) -> Batch:
        L, H = self.seq_len, self.pred_len
        label = L - self.label_len
        rows = starts[:, None] + torch.arange(L + H, device=starts.device)  # [B, L + H]
        # An embedding is the gather that copies whole rows.
        values, marks = F.embedding(rows, self.values), F.embedding(rows, self.marks)
        return Batch(
            x_enc=values[:, :L].contiguous(),
            x_mark_enc=marks[:, :L].contiguous(),
            x_dec=F.pad(values[:, label:L], (0, 0, 0, H)),
            x_mark_dec=marks[:, label:].contiguous(),
            clock=None if self.clock is None else self.clock[starts],
            target=values[:, L:],
        )
