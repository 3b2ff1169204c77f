"""PatchTST (Nie et al., 2023) with a graph mixer after each layer, a cycle and linear paths."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from layers.ChannelGraph import ChannelGraph
from layers.Cycle import CycleTable, PhaseEmbedding, phase_means
from layers.Dropout import Dropout
from layers.Evidence import lagged_correlation, partial_correlation, start_logits
from layers.LeadPath import LeadPath, sample
from layers.LeastSquares import ridge_forecast, solve_ridge
from layers.LevelRange import LevelRange
from layers.Mixers import mixers, zeroed
from layers.Normalization import window_statistics
from layers.Patching import PatchEmbedding
from layers.RandomWalk import is_random_walk, last_value, luck
from layers.Reversion import Reversion
from layers.TransformerLayer import TransformerLayer
from layers.TSlibMarks import hours


class Model(nn.Module):
    """Options that TSlib's `configs` lacks are read with a default, so that it can build this."""

    ignored_options = ("label_len", "embed", "freq")
    streamlined = True

    def __init__(self, configs: Any) -> None:
        super().__init__()
        features = getattr(configs, "features", "M")
        C = 1 if features == "S" else configs.enc_in
        L, H, D = configs.seq_len, configs.pred_len, configs.d_model
        self.n_channel, self.seq_len, self.pred_len = C, L, H
        self.targets = slice(-1, None) if features == "MS" else slice(None)
        self.use_norm = bool(configs.use_norm)
        self.starts_fitted = getattr(configs, "init", "random") == "fitted"
        self.start_margin = 0.0

        # TSlib calls no `prepare` and has no clock. Its first batch and its hour mark stand in.
        self.in_tslib = self.needs_start = not hasattr(configs, "in_graphmixer")
        self.marks = getattr(configs, "embed", "timeF")
        cycle = 24 if self.in_tslib else configs.cycle
        self.cycle = CycleTable(C, cycle) if cycle else None
        stride = getattr(configs, "stride", None) or configs.patch_len
        self.embed = PatchEmbedding(C, L, configs.patch_len, stride, D)
        has_phase = cycle and getattr(configs, "phase", 0)
        self.phase = PhaseEmbedding(cycle, self.embed.n_patch, D) if has_phase else None
        self.along_time = nn.ModuleList(
            TransformerLayer(D, configs.n_heads, configs.d_ff, configs.dropout)
            for _ in range(configs.e_layers)
        )
        self.dropout = Dropout(configs.dropout)
        self.head = zeroed(nn.Linear(self.embed.n_patch * D, H))
        self.linear_path = nn.Linear(L, H)
        reverts = self.use_norm and bool(getattr(configs, "revert", 0))
        self.reversion = Reversion(C, H) if reverts else None
        self.levels = LevelRange(C) if getattr(configs, "follow_level", 0) else None

        # Built last, so that under one seed the rest starts the same with and without them.
        self.across_channels = mixers(C, configs)
        has_leads = self.graph and bool(getattr(configs, "leads", 0))
        self.lead_path = LeadPath(C) if has_leads else None
        self.starts_flat = self.graph and getattr(configs, "graph_start", "data") == "flat"
        self.known_edges = getattr(configs, "known_edges", ())

    @property
    def graph(self) -> ChannelGraph | None:
        first = self.across_channels[0]
        return first if isinstance(first, ChannelGraph) else None

    @torch.no_grad()
    def prepare(
        self,
        train: Tensor,
        validation: Tensor,
        clock: Tensor | None = None,
        observed: Tensor | None = None,
        refit: bool = False,
    ) -> None:
        """Fit what has a closed form. `clock` and `observed` cover both parts, train first."""
        L, H, T = self.seq_len, self.pred_len, len(train)
        rows = residual = torch.cat([train, validation]).cpu()  # [rows, C]
        pattern, learned = None, slice(None if refit else T)
        if self.levels:
            self.levels.fit(rows, L)
        if self.cycle and clock is not None:
            known = None if observed is None else observed[learned].cpu()
            pattern = phase_means(rows[learned], clock[learned].cpu(), len(self.cycle.table), known)
            residual = rows - pattern[clock.cpu() % len(pattern)]
        parts, ridge = (residual[:T, self.targets], residual[T:, self.targets]), last_value(L, H)
        if is_walk := is_random_walk(parts[0], L + H):
            self.start_margin = luck(parts[1], H)
        elif self.starts_fitted or self.lead_path:
            known = None if observed is None else observed[:, self.targets]
            ridge, *_ = solve_ridge(
                *parts, L, H, use_norm=self.use_norm, observed=known, refit=refit
            )
        if self.starts_fitted:
            self._start_fitted(ridge, pattern, rows[learned], residual[learned])
        if self.reversion and not is_walk:
            self.reversion.fit(residual[:T], residual[T:], L, self.targets)
        if not self.graph:
            return
        strength, leaders = lagged_correlation(residual[:T], L)
        if not self.starts_flat:  # an edge that is never drawn never learns
            strength.clamp_(min=partial_correlation(residual[:T], L, H))
            self.graph.start_from(start_logits(strength), self.known_edges)
        if self.lead_path:
            alone = partial(ridge_forecast, weight=ridge, use_norm=self.use_norm)
            spans = slice(T), slice(T - L, None)
            self.lead_path.fit(leaders, [sample(rows[s], residual[s], L, H, alone) for s in spans])

    def forward(
        self,
        x_enc: Tensor,
        x_mark_enc: Tensor | None = None,
        x_dec: Tensor | None = None,
        x_mark_dec: Tensor | None = None,
        mask: Tensor | None = None,
        clock: Tensor | None = None,
    ) -> Tensor:
        L, H = self.seq_len, self.pred_len
        if x_enc.shape[1:] != (L, self.n_channel):
            raise ValueError(
                f"expected input of shape [B, L={L}, C={self.n_channel}], got {list(x_enc.shape)}"
            )
        x = x_enc.mT.contiguous()  # [B, C, L]
        if self.needs_start and self.training:
            self._start_from(x)
        steps = (
            hours(x_mark_enc, x_mark_dec, H, self.marks) if self.in_tslib else self._steps(clock)
        )
        if self.training or not self.levels:  # no train window is beyond the range
            return self._with_leads(x, steps).mT  # [B, H, C]
        moved = self.levels(x)
        return (self._with_leads(x - moved, steps) + moved).mT

    def _start_fitted(
        self, ridge: Tensor, pattern: Tensor | None, rows: Tensor, residual: Tensor
    ) -> None:
        L = self.seq_len
        bias = ridge[:, L]
        if self.use_norm and pattern is not None:  # into units of a window's spread, with its cycle
            whole, rest = (window_statistics(part.unfold(0, L, L))[1] for part in (rows, residual))
            pattern = pattern / whole.mean(0).T.clamp(min=0.1)
            bias = bias * (whole * rest).sum() / whole.square().sum()
        self.linear_path.load_state_dict({"weight": ridge[:, :L], "bias": bias})
        if self.cycle and pattern is not None:
            self.cycle.table.copy_(pattern)

    def _with_leads(self, x: Tensor, steps: Tensor | None) -> Tensor:
        y = self._forecast(x, steps)  # [B, C, H]
        return self.lead_path(x, y, self.graph) if self.lead_path else y

    def _forecast(self, x: Tensor, steps: Tensor | None) -> Tensor:
        if self.use_norm:
            level, std = window_statistics(x)
            x = (x - level) / std
        future = place = None
        if self.cycle and steps is not None:
            past, future = self.cycle(steps).split([self.seq_len, self.pred_len], dim=-1)
            if self.use_norm and self.starts_fitted:  # part of a cycle is no part of the level
                offset = past.mean(-1, keepdim=True)
                past, level = past - offset, level - std * offset
            x, place = x - past, self.phase(steps[:, 0]) if self.phase else None
        y = self._network(x, place) + self.linear_path(x)
        y = y if future is None else y + future
        if self.use_norm:
            y = level.addcmul(y, std)
        return self.reversion(y, level.detach()) if self.reversion else y

    def _network(self, x: Tensor, place: Tensor | None) -> Tensor:
        z = self.embed(x) if place is None else self.embed(x) + place  # [B, C, N, D]
        for attend, mix in zip(self.along_time, self.across_channels, strict=True):
            z = mix(attend(z))
        return self.head(self.dropout(z.flatten(2)))  # [B, C, H]

    def _steps(self, clock: Tensor | None) -> Tensor | None:
        if clock is not None:
            return clock[:, None] + torch.arange(self.seq_len + self.pred_len, device=clock.device)
        if self.cycle is not None:
            raise ValueError("expected a clock of shape [B], since this model has a cycle table")
        return None

    @torch.no_grad()
    def _start_from(self, x: Tensor) -> None:
        """Start the graph from one batch's windows, laid end to end, unless one has been loaded."""
        self.needs_start = False
        if self.graph and not self.graph.A.any():
            mean, std = window_statistics(x)
            rows = ((x - mean) / std).mT.flatten(0, 1).cpu()  # [B·L, C]
            self.graph.start_from(start_logits(lagged_correlation(rows, self.seq_len)[0]))
