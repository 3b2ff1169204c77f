"""Repeat the last season. Its length is `--cycle`, or else the one that suits the train rows."""

from typing import Any

import torch
from torch import Tensor, nn

from layers.WindowForecaster import WindowForecaster
from models.closed_form.moments import mean_squared_change


class Model(WindowForecaster):
    reads_past = False

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.seq_len, self.pred_len, self.cycle = configs.seq_len, configs.pred_len, configs.cycle
        self.targets = configs.targets
        self.season = nn.Buffer(torch.tensor(self.cycle or 1))

    def prepare(self, train: Tensor, validation: Tensor) -> None:
        if not self.cycle:
            self.find_season(train)

    def find_season(self, rows: Tensor) -> None:
        H = min(self.pred_len, len(rows) // 2)
        errors = season_errors(rows[:, self.targets], min(self.seq_len, len(rows) - H), H)
        self.season.fill_(int(errors.argmin()) + 1)

    def forecast(self, x: Tensor) -> Tensor:
        steps = torch.arange(self.pred_len, device=x.device)
        same_phase = self.seq_len - self.season + steps % self.season  # [H]
        # A season longer than the window has phases that it lacks. They get the last value.
        sources = torch.where(same_phase < 0, self.seq_len - 1, same_phase)
        return x.gather(-1, sources.expand(*x.shape[:2], -1))  # [B, C, H]


def season_errors(rows: Tensor, longest: int, H: int) -> Tensor:
    """`[longest]`: for each season from 1, the MSE of forecasting `H` steps of `rows` with it."""
    error_at_lag = mean_squared_change(rows.cpu().double(), longest + H)
    seasons = torch.arange(1, longest + 1)[:, None]
    lags = (torch.arange(H) // seasons + 1) * seasons  # [longest, H]
    # Rounded, so that of a season and its multiples the shortest wins a tie.
    return error_at_lag[lags].mean(1).round(decimals=9)
