"""Batches of windows, gathered from a panel that sits on the device."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from data_provider.dataset import Dataset
from data_provider.origins import Origins
from data_provider.peers import Peers
from data_provider.time_marks import time_marks


class Shape(NamedTuple):
    """What a model wants of a window."""

    seq_len: int
    pred_len: int
    label_len: int | None = None  # None: no input for a decoder
    marks: tuple[str, str] | None = None  # TSlib's embed and freq. None: no time marks.
    season: int = 0  # by which a short history is repeated to fill the lookback
    by_channel: bool = False  # each channel's steps side by side in memory, where that is cheap
    masked: bool = False  # whether it is told which values were filled in, and where zero lies
    heard: int = 0  # the last steps of a series' neighbours that it reads


class Batch(NamedTuple):
    x_enc: Tensor  # [B, L, C]
    x_mark_enc: Tensor | None  # [B, L, marks]
    x_dec: Tensor | None  # [B, label_len + H, C]: known rows, then zeros
    x_mark_dec: Tensor | None  # [B, label_len + H, marks]
    clock: Tensor | None  # [B]: the time of the first row, in steps
    target: Tensor  # [B, H, C], with NaN where a value is missing or is not to be scored
    steps: Tensor | None = None  # [B, H]: the forecast's step for each row, across a clock change
    known: Tensor | None = None  # [B, L + H, known]
    static: Tensor | None = None  # [B, static]
    observed: Tensor | None = None  # [B, L, C]: false where a value was filled in
    zero: Tensor | None = None  # [B, C]: the file's 0, scaled
    series: Tensor | None = None  # [B]: its number among the `Peers`
    origin: Tensor | None = None  # [B]: the first step to forecast, on a clock that all share
    neighbours: Tensor | None = None  # [B, heard, K]: their target, with NaN where they have none

    def by_row(self, forecast: Tensor) -> Tensor:
        """`[B, H, ...]`, from a forecast for the next steps of a clock that is never changed."""
        if self.steps is None:
            return forecast
        return forecast[torch.arange(len(forecast), device=forecast.device)[:, None], self.steps]


@dataclass(frozen=True)
class Windows:
    """One for each of the `origins`. It looks back within its own series alone."""

    shape: Shape
    origins: Origins
    values: Tensor  # [rows, C], with missing ones filled in
    truth: Tensor | None  # [rows, C], with NaN for those; None if there are none
    known: Tensor | None  # [rows, known]
    static: Tensor | None  # [S, static]
    marks: Tensor | None  # [steps, marks]
    clock: Tensor | None  # [steps]; None for a series by row number
    shifts: Tensor | None  # [steps]: by how many the clock was put forward, if it ever was
    places: Tensor | None  # [windows, 7]; None if window i is simply the rows from i on
    zero: Tensor | None  # [S, C]
    numbers: Tensor | None  # [S]
    sources: Tensor | None  # [S, 3, K]: each neighbour's row at step 0, first row and end

    @classmethod
    def of(
        cls,
        data: Dataset,
        origins: Origins,
        shape: Shape,
        device: torch.device,
        peers: Peers | None = None,
    ) -> Self:
        L, H, series = shape.seq_len, shape.pred_len, data.panel.series
        rows = slice(None)
        if len(series) == 1:  # no row after the scored ones is touched
            start = max(int(origins.rows.min(initial=len(data.panel))) - L, 0)
            rows = slice(start, int(min(origins.until[0], len(data.panel))))
        time = data.panel.time.continued(rows, H)
        clock = time.clock(data.calendar) if data.panel.schema.has_clock else None
        shifts = None
        if clock is not None and time.offsets is not None and np.ptp(time.offsets):
            shifts = clock - clock[0] - np.arange(len(clock))
        stamps = time.local if data.calendar else None
        marks = shape.marks and time_marks(stamps, len(time), *shape.marks)

        places = None
        if shifts is not None or shape.masked or not origins.slide(L, H):
            whose, first = origins.series, series.offsets[origins.series] - (rows.start or 0)
            bounds = [origins.rows, 0, origins.since[whose], origins.until[whose]]
            last = first + series.lengths[whose] - 1
            now = series.starts[whose] + origins.rows - (rows.start or 0)
            places = np.stack([*(first + bound for bound in bounds), last, now, whose], axis=1)

        def moved(array: Any) -> Any:
            return None if array is None or not array.shape[-1] else torch.tensor(array).to(device)

        known = data.known[slice(rows.start, rows.stop and rows.stop + H)]
        static = series.static.astype(np.float32)
        values, truth = (
            None if array is None else torch.from_numpy(array).to(device)
            for array in (data.scaled(rows), data.truth(rows))
        )
        assert values is not None
        zero = (-data.scaler.mean / data.scaler.scale).astype(np.float32) if shape.masked else None
        numbers = sources = None
        if peers:
            own = peers.among(series.labels)
            first = series.offsets - (rows.start or 0)
            spans = np.stack([series.offsets - series.starts, first, first + series.lengths])
            numbers = own.numbers
            sources = (spans[:, own.neighbours] * (own.neighbours >= 0)).swapaxes(0, 1)
        windows = cls(
            shape,
            origins,
            values,
            truth,
            *map(moved, (known, static, marks, clock, shifts, places, zero, numbers, sources)),
        )
        if not shape.by_channel or places is not None:
            return windows
        truth = None if truth is None else truth.T.contiguous().T
        return replace(windows, values=values.T.contiguous().T, truth=truth)

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def targets(self) -> Tensor:
        return self.values if self.truth is None else self.truth

    @cached_property
    def lacks_targets(self) -> bool:
        return self.truth is not None or not self.origins.are_scored_whole(self.shape.pred_len)

    def observed(self, channels: slice) -> tuple[Tensor, Tensor]:
        """The share of the targets that is scored: `[windows]`, and `[H, channels]`."""
        H, is_there = self.shape.pred_len, ~self.targets[:, channels].isnan().cpu()
        running = F.pad(is_there.cumsum(0, dtype=torch.float64), (0, 0, 1, 0))
        if self.places is None:
            running, count = running[self.shape.seq_len :], len(self)
            by_window = (running[H:] - running[:-H]).mean(1) / H
            return by_window, (running[count:] - running[:-count]) / count
        origin, _, since, until = self.places.cpu().T[:4]
        end = (origin + H).minimum(until)
        by_window = running.mean(1)[end] - running.mean(1)[origin.maximum(since).minimum(end)]
        by_step = [
            is_there[r[(r >= since) & (r < until)]].sum(0) for r in (origin + h for h in range(H))
        ]
        return by_window / H, torch.stack(by_step).double() / len(self)

    def batch(self, chosen: Tensor) -> Batch:
        """The windows of these numbers."""
        L, H, label_len = self.shape[:3]
        if self.places is None:
            x, target = _cut(self.values, chosen, L), _cut(self.targets[L:], chosen, H)
            marks, known = (
                None if rows is None else _cut(rows, chosen, L + H)
                for rows in (self.marks, self.known)
            )
            clock = None if self.clock is None else self.clock.index_select(0, chosen)
            static = None if self.static is None else self.static.expand(len(chosen), -1)
            batch = Batch(x, marks, None, None, clock, target, None, known, static)
        else:
            batch = self._gathered(self.places[chosen])
        if (marks := batch.x_mark_enc) is not None:
            ahead = None if label_len is None else marks[:, L - label_len :].contiguous()
            batch = batch._replace(x_mark_enc=marks[:, :L].contiguous(), x_mark_dec=ahead)
        if label_len is None:
            return batch
        return batch._replace(x_dec=F.pad(batch.x_enc[:, L - label_len :], (0, 0, 0, H)))

    def _gathered(self, places: Tensor) -> Batch:
        L, H = self.shape[:2]
        origin, first, since, until, last, now, series = places.T[..., None]  # each [B, 1]
        ahead = torch.arange(-L, H, device=places.device)
        ahead, steps = self._by_the_clock(now, ahead.expand(len(places), -1))
        past = self._within_history(origin + ahead[:, :L], first, origin)
        future = origin + torch.arange(H, device=places.device)
        target = F.embedding(future.clamp(0, len(self.values) - 1), self.targets)
        target.masked_fill_(((future < since) | (future >= until))[..., None], torch.nan)
        rows = torch.cat([past, (origin + ahead[:, L:]).minimum(last)], dim=1)
        marks = None if self.marks is None else F.embedding((now + ahead).clamp(min=0), self.marks)
        batch = Batch(
            *(F.embedding(past, self.values), marks, None, None),
            None if self.clock is None else self.clock[now[:, 0] - 1] - (L - 1),
            *(target, steps),
            None if self.known is None else F.embedding(rows, self.known),
            None if self.static is None else self.static[series[:, 0]],
        )
        if self.zero is None:
            return batch
        observed = (origin + ahead[:, :L] >= first)[..., None].expand_as(batch.x_enc)
        if self.truth is not None:
            observed = observed & ~F.embedding(past, self.truth).isnan()
        return batch._replace(
            observed=observed,
            origin=now[:, 0],
            zero=self.zero[series[:, 0]],
            series=None if self.numbers is None else self.numbers[series[:, 0]],
            neighbours=self._heard(series[:, 0], now),
        )

    def _heard(self, series: Tensor, now: Tensor) -> Tensor | None:
        """The neighbours' steps before `now`, so that none tells of a later time."""
        if self.sources is None:
            return None
        start, first, end = self.sources[series, :, None].unbind(1)  # each [B, 1, K]
        rows = start + (now + torch.arange(-self.shape.heard, 0, device=now.device))[..., None]
        values = self.targets[:, -1].take(rows.clamp(0, len(self.targets) - 1))
        return values.masked_fill_((rows < first) | (rows >= end), torch.nan)

    def _by_the_clock(self, now: Tensor, ahead: Tensor) -> tuple[Tensor, Tensor | None]:
        """A model sees every day with 24 hours, by the clock of the window's last known row.

        Gives the row for each of its steps, from the origin, and its step for each row to come.
        """
        if self.shifts is None:
            return ahead, None
        L, H = self.shape[:2]
        moved = self.shifts[(now + ahead).clamp(min=0)] - self.shifts[now - 1]  # [B, L + H]
        past, future = (ahead - moved).split([L, H], dim=1)
        rows = torch.cat([past.clamp(-L, -1), future.clamp(0, H - 1)], dim=1)
        return rows, (ahead + moved)[:, L:].clamp(0, H - 1)

    def _within_history(self, rows: Tensor, first: Tensor, origin: Tensor) -> Tensor:
        """Before its first row, a series repeats its first season, or else all that it has."""
        if rows.is_cpu and (rows[:, :1] >= first).all():
            return rows
        since, length = rows - first, origin - first
        in_season = since % self.shape.season if self.shape.season else length
        return first + since.where(since >= 0, in_season.where(in_season < length, since % length))


def _cut(series: Tensor, starts: Tensor, length: int) -> Tensor:
    """`[B, length, columns]`, copied in the order in which `series` lies in memory."""
    if not series.is_cpu:  # another back end may build all the windows of a view first
        return F.embedding(starts[:, None] + torch.arange(length, device=starts.device), series)
    windows = series.unfold(0, length, 1)  # [rows, columns, length]
    if series.is_contiguous():
        return windows.mT.index_select(0, starts)
    return windows.index_select(0, starts).mT
