"""The point form: PatchTST with a graph mixer after each layer, a cycle and linear paths.

`forward` reads from the outside in: the corrections, then the cycle, then the network.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from layers.ChannelGraph import ChannelGraph
from layers.Cycle import CycleTable, PhaseEmbedding
from layers.Dropout import Dropout
from layers.LeadPath import LeadPath
from layers.LevelRange import LevelRange
from layers.Normalization import window_statistics
from layers.Patching import PatchEmbedding
from layers.Reversion import Reversion
from layers.ShiftedSources import ShiftedSources
from layers.TransformerLayer import TransformerLayer
from layers.Zeroed import zeroed
from models.closed_form.correlations import Lags, edge_strength, lagged_correlation, start_logits
from models.closed_form.cycle import less_pattern, phase_means
from models.closed_form.leads import fit_leads, sample
from models.closed_form.least_squares import ridge_forecast, solve_ridge
from models.closed_form.levels import fit_range, fit_reversion
from models.closed_form.random_walk import chance_margin, is_random_walk, last_value
from models.closed_form.window_ridge import Pairs, solve_windows
from models.graph_patch_tst.mixers import MAX_LAG, Option, choose_candidates, mixers


class PointNetwork(nn.Module):
    ignored_options = ("label_len", "embed", "freq")
    streamlined = True

    def __init__(self, configs: Any, option: Option) -> None:
        super().__init__()
        C = 1 if getattr(configs, "features", "M") == "S" else configs.enc_in
        L, H, D = configs.seq_len, configs.pred_len, configs.d_model
        self.n_channel, self.seq_len, self.pred_len = C, L, H
        self.use_norm = bool(configs.use_norm)
        self.starts_fitted, self.start_margin = option("init") == "fitted", 0.0
        self.targets, self.season, cycle = configs.targets, configs.season, configs.cycle
        self.known_edges = configs.known_edges

        self.cycle = CycleTable(C, cycle) if cycle else None
        stride = option("stride") or configs.patch_len
        self.embed = PatchEmbedding(C, L, configs.patch_len, stride, D)
        N = self.embed.n_patch
        self.phase = PhaseEmbedding(cycle, N, D) if cycle and option("phase") else None
        self.along_time = nn.ModuleList(
            TransformerLayer(D, configs.n_heads, configs.d_ff, configs.dropout)
            for _ in range(configs.e_layers)
        )
        self.dropout = Dropout(configs.dropout)
        self.head = zeroed(nn.Linear(N * D, H))
        self.linear_path = nn.Linear(L, H)
        self.reversion = Reversion(C, H) if self.use_norm and option("revert") else None
        self.levels = LevelRange(C) if option("follow_level") else None

        # Built last, so that under one seed the rest starts the same with and without them.
        has_lags = (
            C > 1 and option("mixer") == "attention" and option("neighbors") and option("lags")
        )
        attention = {"max_lag": min(N - 1, MAX_LAG)} if has_lags else {}
        self.across_channels = mixers(C, configs.e_layers, configs, option, **attention)
        self.shifted = (
            ShiftedSources(self.graph.A.shape, N, L, H, D) if self.graph and has_lags else None
        )
        self.lead_path = LeadPath(C) if self.graph and option("leads") else None
        self.starts_flat = self.graph and option("graph_start") == "flat"

    @property
    def graph(self) -> ChannelGraph | None:
        first = self.across_channels[0]
        return first if isinstance(first, ChannelGraph) else None

    def forward(
        self,
        x_enc: Tensor,
        x_mark_enc: Tensor | None = None,
        x_dec: Tensor | None = None,
        x_mark_dec: Tensor | None = None,
        mask: Tensor | None = None,
        clock: Tensor | None = None,
    ) -> Tensor:
        L = self.seq_len
        if x_enc.shape[1:] != (L, self.n_channel):
            raise ValueError(
                f"expected input of shape [B, L={L}, C={self.n_channel}], got {list(x_enc.shape)}"
            )
        x = x_enc.mT.contiguous()  # [B, C, L]
        return self._following_levels(x, self._steps(clock)).mT  # [B, H, C]

    def _following_levels(self, x: Tensor, steps: Tensor | None) -> Tensor:
        if self.training or not self.levels:  # no train window is beyond the range
            return self._following_leaders(x, steps)
        moved = self.levels(x)
        return self._following_leaders(x - moved, steps) + moved

    def _following_leaders(self, x: Tensor, steps: Tensor | None) -> Tensor:
        y = self._normalised(x, steps)  # [B, C, H]
        if self.shifted and self.graph:
            y = self.shifted.moved(x, y, self.graph)
        return self.lead_path(x, y, self.graph) if self.lead_path else y

    def _normalised(self, x: Tensor, steps: Tensor | None) -> Tensor:
        if not self.use_norm:
            return self._around_cycle(x, steps, x.new_ones(1, 1, 1))[0]
        level, std = window_statistics(x)
        y, offset = self._around_cycle((x - level) / std, steps, std)
        level = level if offset is None else level - std * offset
        y = level.addcmul(y, std)
        return self.reversion(y, level.detach()) if self.reversion else y

    def _around_cycle(
        self, x: Tensor, steps: Tensor | None, unit: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Also the part of the window's mean that is the cycle's, and so no part of its level."""
        if not self.cycle or steps is None:
            return self._network(x, None, unit), None
        past, future = self.cycle(steps).split([self.seq_len, self.pred_len], dim=-1)
        offset = past.mean(-1, keepdim=True) if self.use_norm and self.starts_fitted else None
        x = x - (past if offset is None else past - offset)
        place = self.phase(steps[:, 0]) if self.phase else None
        return self._network(x, place, unit) + future, offset

    def _network(self, x: Tensor, place: Tensor | None, unit: Tensor) -> Tensor:
        z = self.embed(x) if place is None else self.embed(x) + place  # [B, C, N, D]
        linear = self.linear_path(x)  # [B, C, H]
        shifted = [partial(self.shifted, x, linear, unit)] if self.shifted else []
        for attend, mix in zip(self.along_time, self.across_channels, strict=True):
            z = mix(attend(z), *shifted)
        return self.head(self.dropout(z.flatten(2))) + linear

    def _steps(self, clock: Tensor | None) -> Tensor | None:
        """`[B, L + H]`"""
        if clock is not None:
            return clock[:, None] + torch.arange(self.seq_len + self.pred_len, device=clock.device)
        if self.cycle is not None:
            raise ValueError("expected a clock of shape [B], since this model has a cycle table")
        return None

    # What has a closed form is fitted before training, one part after another.

    def prepare(
        self,
        train: Tensor,
        validation: Tensor,
        clock: Tensor | None = None,
        observed: Tensor | None = None,
        refit: bool = False,
    ) -> None:
        """`clock` and `observed` cover both parts, train first."""
        rows, T = torch.cat([train, validation]).cpu(), len(train)  # [rows, C]
        learned = slice(None if refit else T)
        if self.levels:
            fit_range(self.levels, rows, self.seq_len)
        residual, spread = self._start_cycle(rows, clock, observed, learned)
        ridge = self._solve_linear_path(residual, T, observed, refit)
        if self.starts_fitted:
            self._start_linear_path(ridge, spread)
        if self.reversion and not self.start_margin:  # a random walk returns to no mean
            fit_reversion(self.reversion, residual[:T], residual[T:], self.seq_len, self.targets)
        if self.graph:
            self._start_graph(self.graph, rows, residual, T, ridge)

    def prepare_from_windows(self, train: Any, validation: Any, refit: bool) -> None:
        """Without long unbroken rows, the corrections stay off and training learns the cycle."""
        if self.starts_fitted:
            learned, held_out = (
                Pairs.of(batch.x_enc[..., self.targets].mT, batch.target[..., self.targets].mT)
                for batch in (train, validation)
            )
            ridge, _ = solve_windows(
                learned, held_out, self.season, use_norm=self.use_norm, refit=refit
            )
            self._start_linear_path(ridge)
        if self.graph:
            self._start_graph_from_windows(
                self.graph, train.x_enc[:: -(-len(train.x_enc) // 64)].mT
            )

    def _start_cycle(
        self, rows: Tensor, clock: Tensor | None, observed: Tensor | None, learned: slice
    ) -> tuple[Tensor, tuple[Tensor, Tensor] | None]:
        """Gives the rows less the cycle, and the windows' spread with and without it."""
        if not self.cycle or clock is None:
            return rows, None
        L, clock = self.seq_len, clock.cpu()
        known = None if observed is None else observed[learned].cpu()
        pattern = phase_means(rows[learned], clock[learned], len(self.cycle.table), known)
        residual, spread = less_pattern(rows, clock, pattern), None
        if self.use_norm:  # the table is in units of a window's spread
            whole, rest = (
                window_statistics(part[learned].unfold(0, L, L))[1] for part in (rows, residual)
            )
            pattern, spread = pattern / whole.mean(0).T.clamp(min=0.1), (whole, rest)
        if self.starts_fitted:
            self.cycle.table.copy_(pattern)
        return residual, spread

    def _solve_linear_path(
        self, residual: Tensor, T: int, observed: Tensor | None, refit: bool
    ) -> Tensor:
        """`[H, L + 1]`. On a random walk it is the last value, which an epoch must clearly beat."""
        L, H = self.seq_len, self.pred_len
        parts = residual[:T, self.targets], residual[T:, self.targets]
        if is_random_walk(parts[0], L + H):
            self.start_margin = chance_margin(parts[1], H)
        elif self.starts_fitted or self.lead_path:
            known = None if observed is None else observed[:, self.targets]
            return solve_ridge(*parts, L, H, use_norm=self.use_norm, observed=known, refit=refit)[0]
        return last_value(L, H)

    def _start_linear_path(
        self, ridge: Tensor, spread: tuple[Tensor, Tensor] | None = None
    ) -> None:
        bias = ridge[:, -1]
        if spread:  # it was fitted to the spread without the cycle, and meets the one with it
            whole, rest = spread
            bias = bias * (whole * rest).sum() / whole.square().sum()
        self.linear_path.load_state_dict({"weight": ridge[:, :-1], "bias": bias})

    def _start_graph(
        self, graph: ChannelGraph, rows: Tensor, residual: Tensor, T: int, ridge: Tensor
    ) -> None:
        L, H = self.seq_len, self.pred_len
        sources = choose_candidates(self.across_channels, residual[:T], self.known_edges)
        lags = self._start_lags(residual[:T], sources)
        if not self.starts_flat:  # an edge that is never drawn never learns
            strength = edge_strength(residual[:T], L, H, lags)
            graph.start_from(start_logits(strength), self.known_edges)
        if self.lead_path:
            alone = partial(ridge_forecast, weight=ridge, use_norm=self.use_norm)
            spans = slice(T), slice(T - L, None)
            samples = [sample(rows[span], residual[span], L, H, alone) for span in spans]
            fit_leads(self.lead_path, lags.leaders(), samples)

    def _start_graph_from_windows(self, graph: ChannelGraph, x: Tensor) -> None:
        """From windows `[B, C, L]`, laid end to end."""
        mean, std = window_statistics(x)
        rows = ((x - mean) / std).mT.flatten(0, 1).cpu()  # [B·L, C]
        sources = choose_candidates(self.across_channels, rows, self.known_edges)
        lags = self._start_lags(rows, sources)
        if not self.starts_flat:
            graph.start_from(start_logits(lags.strength), self.known_edges)

    def _start_lags(self, rows: Tensor, sources: Tensor | None) -> Lags:
        lags = lagged_correlation(rows, self.seq_len, sources)
        if self.shifted:
            self.shifted.load_state_dict(lags._asdict(), strict=False)
        return lags
