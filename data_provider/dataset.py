"""A table with its split, its scaler and its time step: all that an experiment reads."""

from dataclasses import dataclass
from typing import Any, Self

import torch

from data_provider.clock import clock, time_step
from data_provider.scaler import Scaler
from data_provider.splits import Borders, Part
from data_provider.table import Table
from data_provider.time_marks import time_marks
from data_provider.windows import Windows


@dataclass(frozen=True)
class Dataset:
    table: Table
    borders: Borders
    scaler: Scaler
    time_step: str | None  # None for a series by row number

    @classmethod
    def fit(cls, table: Table, borders: Borders) -> Self:
        """Whatever is fitted is fitted on the train rows."""
        train = borders.rows("train")
        step = None if table.stamps is None else time_step(table.stamps[train])
        return cls(table, borders, Scaler.fit(table.values[train]), step)

    def describe(self) -> dict[str, Any]:
        """What identifies this data, as checkpoints and results store it."""
        return {
            "name": self.table.name,
            "checksum": self.table.checksum,
            "rows": len(self.table),
            "borders": list(self.borders),
            "time_step": self.time_step,
            "utc": self.table.utc,
            "columns": list(self.table.columns),
        }

    def scaled(self, rows: slice) -> torch.Tensor:
        return torch.from_numpy(self.scaler.transform(self.table.values[rows]))  # [rows, C]

    def windows(
        self, part: Part, lengths: tuple[int, int, int], embed: str, freq: str, device: torch.device
    ) -> Windows:
        """One part's windows, of `lengths` = (seq_len, label_len, pred_len)."""
        rows = self.borders.rows(part, context=lengths[0])
        values = self.scaled(rows)
        stamps = None if self.table.stamps is None else self.table.stamps[rows]
        marks = torch.from_numpy(time_marks(stamps, len(values), embed, freq))
        steps = None
        if stamps is not None and self.time_step is not None:
            steps = torch.from_numpy(clock(stamps, self.time_step)).to(device)
        return Windows(values.to(device), marks.to(device), steps, *lengths)
