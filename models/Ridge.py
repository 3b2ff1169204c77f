"""One linear map for all channels, on instance-normalised windows, fitted in closed form.

Known and static inputs have effects that are taken off the window, and added to its forecast.
"""

from typing import Any

import torch
from torch import Tensor, nn

from layers.KnownEffect import KnownEffect
from layers.WindowForecaster import WindowForecaster
from models.closed_form.effects import Sample, solve_effects
from models.closed_form.least_squares import ridge_forecast, solve_ridge
from models.closed_form.window_ridge import Pairs, solve_windows


class Model(WindowForecaster):
    reads_past = False

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.seq_len, self.pred_len = L, H = configs.seq_len, configs.pred_len
        self.targets, self.season = configs.targets, configs.season
        self.weight = nn.Parameter(torch.zeros(H, L + 1), requires_grad=False)
        self.penalty = nn.Buffer(torch.zeros(()))
        inputs = configs.known_levels, configs.static_levels
        n_target = len(range(configs.enc_in)[self.targets])
        self.effect = KnownEffect(*inputs, n_target, self.season) if any(inputs) else None

    def prepare(
        self, train: Tensor, validation: Tensor, observed: Tensor | None = None, refit: bool = False
    ) -> None:
        L, H = self.seq_len, self.pred_len
        parts = train[:, self.targets], validation[:, self.targets]
        known = None if observed is None else observed[:, self.targets]
        solution = solve_ridge(*parts, L, H, use_norm=True, observed=known, refit=refit)
        self.weight.copy_(solution.weight)
        self.penalty.copy_(solution.penalty)

    def prepare_from_windows(self, train: Any, validation: Any, refit: bool) -> None:
        samples = self._sample(train), self._sample(validation)
        if self.effect:
            weight, penalty = solve_effects(self.effect, *samples, self.season, refit=refit)
        else:
            pairs = Pairs.of(*samples[0][:2]), Pairs.of(*samples[1][:2])
            weight, penalty = solve_windows(*pairs, self.season, use_norm=True, refit=refit)
        self.weight.copy_(weight)
        self.penalty.fill_(penalty)

    def forward(
        self,
        x_enc: Tensor,
        *unused: Tensor | None,
        clock: Tensor | None = None,
        known: Tensor | None = None,
        static: Tensor | None = None,
    ) -> Tensor:
        x = x_enc.mT  # [B, C, L]
        if not self.effect:
            return ridge_forecast(x, self.weight, use_norm=True).mT
        added = self.effect(*self.effect.inputs(self._steps(x_enc, clock), known, static))
        past, future = added.split([self.seq_len, self.pred_len], dim=2)
        return (ridge_forecast(x[:, self.targets] - past, self.weight, use_norm=True) + future).mT

    def _sample(self, batch: Any) -> Sample:
        x, y = (rows[..., self.targets].mT for rows in (batch.x_enc, batch.target))
        return Sample(x, y, self._steps(batch.x_enc, batch.clock), batch.known, batch.static)

    def _steps(self, x_enc: Tensor, clock: Tensor | None) -> Tensor:
        """`[B, L + H]`"""
        steps = torch.arange(self.seq_len + self.pred_len, device=x_enc.device)
        return steps.expand(x_enc.shape[0], -1) if clock is None else clock[:, None] + steps
