"""PatchTST (Nie et al., 2023) with a graph mixer after each layer, a cycle and a linear path."""

from typing import Any

import torch
from torch import Tensor, nn

from layers.ChannelGraph import lead_strength
from layers.Cycle import CycleTable
from layers.Dropout import Dropout
from layers.GraphMixer import HierarchicalGraphMixer
from layers.Normalization import window_statistics
from layers.Patching import PatchEmbedding
from layers.TransformerLayer import TransformerLayer

START_LOGIT = 5.0  # of a perfect leader. The training noise has a spread of 1.3.


class Model(nn.Module):
    """Options that TSlib's `configs` lacks are read with a default, so that it can build this."""

    ignored_options = ("label_len", "embed", "freq")
    streamlined = True

    def __init__(self, configs: Any) -> None:
        super().__init__()
        C = 1 if getattr(configs, "features", "M") == "S" else configs.enc_in
        L, H, D = configs.seq_len, configs.pred_len, configs.d_model
        self.n_channel, self.seq_len, self.pred_len = C, L, H
        self.use_norm = bool(configs.use_norm)

        # TSlib calls no `prepare` and has no clock. Its first batch and its hour mark stand in.
        self.in_tslib = self.needs_start = not hasattr(configs, "in_graphmixer")
        self.marks_are_fractions = getattr(configs, "embed", "timeF") == "timeF"
        cycle = 24 if self.in_tslib else configs.cycle
        self.cycle = CycleTable(C, cycle) if cycle else None
        stride = getattr(configs, "stride", None) or configs.patch_len
        self.embed = PatchEmbedding(C, L, configs.patch_len, stride, D)
        self.along_time = nn.ModuleList(
            TransformerLayer(D, configs.n_heads, configs.d_ff, configs.dropout)
            for _ in range(configs.e_layers)
        )
        self.dropout = Dropout(configs.dropout)
        self.head = _zeroed(nn.Linear(self.embed.n_patch * D, H))
        self.linear_path = nn.Linear(L, H)
        # Built last, so that under one seed the rest starts the same with and without them.
        self.across_channels = _mixers(C, configs)

    @torch.no_grad()
    def prepare(self, train: Tensor, validation: Tensor) -> None:
        """Start the graph from lagged correlations: an edge that is never drawn never learns."""
        mixer = self.across_channels[0]
        if isinstance(mixer, HierarchicalGraphMixer):
            logits = START_LOGIT * lead_strength(train.cpu(), self.seq_len)
            mixer.A.copy_(logits / mixer.logit_scale)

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
        if self.use_norm:
            mean, std = window_statistics(x)
            x = (x - mean) / std
        if self.needs_start and self.training:
            self._start_from(x)
        steps = self._hours(x_mark_enc, x_mark_dec) if self.in_tslib else self._steps(clock)
        if self.cycle is None or steps is None:
            y = self._forecast(x)  # [B, C, H]
        else:
            past, future = self.cycle(steps).split([L, H], dim=-1)  # [B, C, L], [B, C, H]
            y = self._forecast(x - past) + future
        if self.use_norm:
            y = y * std + mean
        return y.mT  # [B, H, C]

    def _steps(self, clock: Tensor | None) -> Tensor | None:
        if clock is not None:
            return clock[:, None] + torch.arange(self.seq_len + self.pred_len, device=clock.device)
        if self.cycle is not None:
            raise ValueError("expected a clock of shape [B], since this model has a cycle table")
        return None

    def _hours(self, past: Tensor | None, future: Tensor | None) -> Tensor | None:
        """`[B, L + H]`: the hour of each step, if TSlib's time marks have it."""
        if past is None or future is None or past.shape[-1] < 4:
            return None
        marks = torch.cat([past, future[:, -self.pred_len :]], dim=1)
        hours = (marks[..., -4] + 0.5) * 23 if self.marks_are_fractions else marks[..., 3]
        return hours.round().long()

    def _start_from(self, x: Tensor) -> None:
        """Prepare on one batch's windows, laid end to end, unless a graph has been loaded."""
        self.needs_start = False
        if not any(A.any() for name, A in self.named_parameters() if name.endswith(".A")):
            rows = x.mT.flatten(0, 1)  # [B * L, C]
            self.prepare(rows, rows)

    def _forecast(self, x: Tensor) -> Tensor:
        z = self.embed(x)  # [B, C, N, D]
        for attend, mix in zip(self.along_time, self.across_channels, strict=True):
            z = mix(attend(z))
        return self.head(self.dropout(z.flatten(2))) + self.linear_path(x)  # [B, C, H]


def _mixers(C: int, configs: Any) -> nn.ModuleList:
    """One mixer per layer, all on one graph."""
    if C == 1 or getattr(configs, "mixer", "attention") == "none":
        return nn.ModuleList(nn.Identity() for _ in range(configs.e_layers))
    mixers = [
        HierarchicalGraphMixer(
            C,
            configs.d_model,
            k=getattr(configs, "neighbors", 5),
            tau_fw=getattr(configs, "tau_fw", 0.3),
            tau_bw=getattr(configs, "tau_bw", 3.0),
            logit_scale=getattr(configs, "graph_lr", 0.05) / configs.learning_rate,
        )
        for _ in range(configs.e_layers)
    ]
    for mixer in mixers:
        mixer.A = mixers[0].A
        _zeroed(mixer.out_proj)
    return nn.ModuleList(mixers)


def _zeroed(layer: nn.Linear) -> nn.Linear:
    """A branch that starts at zero adds nothing until training finds a use for it."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
