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
    steps: Tensor | None = None  # [B, H]: the forecast's step for each row, across a clock change

    def by_row(self, forecast: Tensor) -> Tensor:
        """`[B, H, C]`, from a forecast for the next steps of a clock that is never changed."""
        if self.steps is None:
            return forecast
        return forecast.gather(1, self.steps[..., None].expand_as(forecast))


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
    shifts: Tensor | None  # [rows]: the steps by which the clock was put forward, if it ever was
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
        truth, clock, shifts = (
            None if array is None else torch.from_numpy(array).to(device)
            for array in (data.truth(rows), data.clock(rows), data.clock_shifts(rows))
        )
        inputs, fields = (torch.from_numpy(array).to(device) for array in (values, marks))
        return cls(inputs, truth, fields, clock, shifts, *lengths)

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
        clock = None if self.clock is None else self.clock.index_select(0, starts)
        steps = rows = None
        if self.shifts is not None and clock is not None:
            rows, steps, moved = self._by_the_clock(starts, self.shifts)
            clock = clock + moved

        def cut(series: Tensor, first: int, end: int) -> Tensor:
            if rows is None:
                return _cut(series[first:], starts, end - first)
            return F.embedding(rows[:, first:end], series)

        x_enc, target = cut(self.values, 0, L), _cut(self.targets[L:], starts, H)
        marks = None if self.marks is None else cut(self.marks, 0, L)
        x_dec = x_mark_dec = None
        if known is not None:
            x_dec = F.pad(x_enc[:, L - known :], (0, 0, 0, H))
        if known is not None and self.marks is not None:
            x_mark_dec = cut(self.marks, L - known, L + H)
        return Batch(x_enc, marks, x_dec, x_mark_dec, clock, target, steps)

    def _by_the_clock(self, starts: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A model sees every day with 24 hours, by the clock of the window's last known row.

        Gives the row for each of its steps, its step for each row to come, and how far that
        clock is ahead of the first row's.
        """
        L, H = self.seq_len, self.pred_len
        places = torch.arange(L + H, device=starts.device)
        ahead = shifts[starts[:, None] + places] - shifts[starts + L - 1, None]  # [B, L + H]
        past, future = (places - ahead).split([L, H], dim=1)
        rows = torch.cat([past.clamp(0, L - 1), future.clamp(L, L + H - 1)], dim=1)
        return starts[:, None] + rows, (places[:H] + ahead[:, L:]).clamp(0, H - 1), -ahead[:, 0]


def _cut(series: Tensor, starts: Tensor, length: int) -> Tensor:
    """`[B, length, columns]`, copied in the order in which `series` lies in memory."""
    if not series.is_cpu:  # another back end may build all the windows of a view first
        return F.embedding(starts[:, None] + torch.arange(length, device=starts.device), series)
    windows = series.unfold(0, length, 1)  # [rows, columns, length]
    if series.is_contiguous():
        return windows.mT.index_select(0, starts)
    return windows.index_select(0, starts).mT
