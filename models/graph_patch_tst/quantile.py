"""The quantile form: patches over the past and the horizon correct a blend of simple rules.

The mixer's channels are, in this order: a series' neighbours, the known inputs, the past inputs
and the targets. Only the targets listen, and only they pass through the attention along time.
"""

from typing import Any

import torch
from torch import Tensor, nn

from layers.ChannelGraph import ChannelGraph
from layers.Columns import Columns
from layers.Dropout import Dropout
from layers.LeadPath import LeadPath
from layers.NeighbourLeads import NeighbourLeads
from layers.QuantileHead import PROBABILITIES, QuantileHead, Quantiles
from layers.SimpleRules import Rules, SimpleRules
from layers.TransformerLayer import TransformerLayer
from layers.Zeroed import zeroed
from models.closed_form.correlations import lagged_correlation, start_logits
from models.closed_form.leads import fit_leads
from models.graph_patch_tst.floor import Floor, lumps
from models.graph_patch_tst.mixers import MAX_LAG, Option, choose_candidates, mixers
from models.graph_patch_tst.sources import Sources
from models.graph_patch_tst.views import View, Views, by_time, patched, squashed

PAST_PATCHES = 12  # The rules look further back.
LINEAR_RATE = 0.3  # at which the linear paths learn, beside the rest
SERIES_RATE, UNNAMED = 3.0, 0.15  # the same for a series' embedding; the share that goes without
CALM = 10  # times as much as another, a window counts in the loss at most
SAMPLED_SERIES = 2048  # windows times channels, for the start


class QuantileNetwork(nn.Module):
    ignored_options = ("label_len", "embed", "freq")
    streamlined = starts_fitted = True
    probabilities = PROBABILITIES

    def __init__(self, configs: Any, option: Option) -> None:
        super().__init__()
        L, H, P, D = configs.seq_len, configs.pred_len, configs.patch_len, configs.d_model
        C, seasons, width = configs.enc_in, configs.seasons or (), max(2 * D // 3, 1)
        self.seq_len, self.pred_len, self.patch_len = L, H, P
        self.n_target = T = len(range(C)[configs.targets])
        self.n_past_patch = min(PAST_PATCHES, -(-L // P))
        N, K = self.n_past_patch + -(-H // P), len(configs.known_levels)
        self.heard = self.n_past_patch * P
        self.sampled_windows = max(SAMPLED_SERIES // C, 16)
        self.known_edges = configs.known_edges

        self.rules = SimpleRules(L, H, [s for s in seasons if s < L])
        self.usual_change = nn.Buffer(torch.ones(C))
        self.floor = Floor(T)
        self.views = Views(L, H, seasons, self.heard, N * P - self.heard)
        self.known = Columns(configs.known_levels, width) if K else None
        self.static = Columns(configs.static_levels, D) if configs.static_levels else None

        n_rule, n_wave = self.rules.n_rule, 2 * len(self.views.periods)
        n_step = n_rule + self.rules.n_range + 5 + n_wave + K * (7 + len(self.views.lags))
        self.embed = nn.Linear(3 * P + n_wave, D)
        self.position = nn.Parameter(0.02 * torch.randn(N, D))
        self.summary = nn.Linear(2 * n_rule + 4 + K + len(configs.static_levels), D)
        self.target = nn.Parameter(0.02 * torch.randn(T, D))
        self.series = None
        if configs.n_series:  # the first row is for any series that training never saw
            self.series = nn.Parameter(torch.zeros(configs.n_series + 1, D))
        self.along_time = nn.ModuleList(
            TransformerLayer(D, configs.n_heads, configs.d_ff, configs.dropout)
            for _ in range(configs.e_layers)
        )
        self.dropout = Dropout(configs.dropout)
        self.from_patch, self.from_summary = nn.Linear(D, P * width), nn.Linear(D, width)
        self.from_step = nn.Linear(n_step, width)
        self.step = nn.Parameter(torch.zeros(H, width))
        self.head = QuantileHead(width, n_rule)
        self.linear_path = zeroed(nn.Linear(self.heard, H))
        self.step_path = zeroed(nn.Linear(n_step, 1))

        # Built last, so that under one seed the rest starts the same with and without them.
        self.n_neighbour, n_channel = configs.n_neighbour, configs.n_neighbour + K + C
        heads = configs.n_heads if D % configs.n_heads == 0 else 1
        attention = {"heads": heads, "max_lag": MAX_LAG, "n_target": T}
        self.across_channels = mixers(
            n_channel, configs.e_layers, configs, option, n_channel - C, **attention
        )
        is_heard = self.graph and n_channel > T
        self.sources = Sources(self.n_neighbour, K, C - T, P, D) if is_heard else None
        self.lead_path = LeadPath(C) if self.graph and C > 1 and option("leads") else None
        self.neighbour_leads = None
        if self.n_neighbour and option("leads"):
            self.neighbour_leads = NeighbourLeads(configs.n_series, self.n_neighbour)
            self.neighbour_leads.load_state_dict(configs.neighbour_leads or {}, strict=False)
            self.from_lead = nn.Parameter(torch.zeros(2, width))
        self.starts_flat = self.graph and option("graph_start") == "flat"

    @property
    def graph(self) -> ChannelGraph | None:
        first = self.across_channels[0]
        return first if isinstance(first, ChannelGraph) else None

    def forward(
        self,
        x_enc: Tensor,
        *unused: Tensor | None,
        clock: Tensor | None = None,
        known: Tensor | None = None,
        static: Tensor | None = None,
        observed: Tensor,
        zero: Tensor,
        series: Tensor | None = None,
        neighbours: Tensor | None = None,
    ) -> Quantiles:
        B, T, H = x_enc.shape[0], self.n_target, self.pred_len
        with torch.autocast(x_enc.device.type, enabled=False):
            y, seen = (by_time(rows[..., -T:].float()) for rows in (x_enc, observed))  # [L, R]
            rules = self.rules(y, seen, self.usual_change[-T:].repeat(B))
            views = [self.views.target(y, seen, zero[:, -T:].flatten(), rules)]
            if self.known and known is not None:
                inputs = self.known(known[:, -self.views.reach :].transpose(0, 1).contiguous())
                gain = rules.change / rules.noise
                views.append(self.views.known(inputs, self.known.spread, views[0], gain))
            waves = self._waves(clock, B)  # [B, N + H, waves]

        summary = self._summary(views, static, series)  # [B, T, D]
        patches = patched(views[0].lines, B, self.patch_len)  # [B, T, N, 3·P]
        places = waves[:, None, :-H].expand(-1, T, -1, -1)
        z = self.embed(torch.cat([patches, places], dim=3)) + self.position + summary[:, :, None]
        heard = None
        if self.sources:
            past = tuple(rows[:, -self.heard :, :-T] for rows in (x_enc, observed))
            lines = views[1].lines if self.known else None
            heard = self.sources(self.views, neighbours, lines, past, self.usual_change)
            heard = heard.add_(self.position)
        for mix, attend in zip(self.across_channels, self.along_time, strict=True):
            z = mix(z if heard is None else torch.cat([heard.to(z.dtype), z], dim=1))
            z = attend(z[:, -T:])  # [B, T, N, D]

        features = [view.steps.transpose(0, 1).unflatten(0, (B, T)) for view in views]
        steps = torch.cat([*features, waves[:, None, -H:].expand(-1, T, -1, -1)], dim=3)
        hidden = self.from_patch(self.dropout(z[:, :, self.n_past_patch :]))
        hidden = hidden.reshape(B, T, -1, self.step.shape[1])[:, :, :H]  # [B, T, H, width]
        hidden = hidden + self.from_step(steps) + self.step + self.from_summary(summary)[:, :, None]
        if self.known and known is not None:
            hidden = hidden + self.known.embedded(known[:, None, -H:])
        shift = self.linear_path(views[0].lines[: self.heard, :, 0].T).view(B, T, H, 1)
        blend, noise, strays, logits = (
            each.permute(2, 1, 0).unflatten(0, (B, T)).contiguous()  # [B, T, H, 1 or rules]
            for each in (rules.blend[None], rules.noise[None], rules.strays, rules.logits)
        )
        if self.lead_path and self.lead_path.is_used:
            blend = blend + self._led(x_enc, rules)[..., None]
        if self.neighbour_leads and neighbours is not None:
            move, share = self.neighbour_leads(series, neighbours, (rules.blend - y[-1]).T)
            told = torch.stack([squashed(move / rules.noise.T), share], dim=2)[:, None]
            hidden = hidden + SERIES_RATE * told @ self.from_lead
            blend = blend + move[:, None, :, None]
        shift = LINEAR_RATE * (shift + self.step_path(steps)).float()
        own = blend + self.head(hidden, shift, strays, logits, noise)
        floor, plain = self.floor(y, zero[:, -T:]), blend.addcmul(noise, self.head.start)
        if not self.training:  # which never falls back on them
            share, sizes = lumps(y, seen, floor, self.rules.lag, self.head.probabilities)
            plain = plain.lerp(sizes.view(B, T, 1, -1), share.view(B, T, 1, 1))
        # A window that has turned calm counts for more, or nothing would be learned from it.
        scale = rules.change * (2 * rules.noise.mean(0) / rules.change).clamp(1 / CALM, 1.0)
        floor, scale = (each.view(B, 1, T, 1) for each in (floor, scale))
        return Quantiles(own.transpose(1, 2), plain.transpose(1, 2), floor, scale)

    def _waves(self, clock: Tensor | None, B: int) -> Tensor:
        """At the start of each patch, and then at each step ahead. They are 0 without a clock."""
        L, H, device = self.seq_len, self.pred_len, self.step.device
        starts = torch.arange(len(self.position), device=device) * self.patch_len + L - self.heard
        steps = torch.cat([starts, torch.arange(L, L + H, device=device)])
        if clock is None:
            return torch.zeros_like(self.views.waves(steps)).expand(B, -1, -1)
        return self.views.waves(clock[:, None] + steps)

    def _summary(self, views: list[View], static: Tensor | None, series: Tensor | None) -> Tensor:
        facts = torch.cat([view.summary for view in views], dim=1).unflatten(0, (-1, self.n_target))
        own: Any = self.target
        if self.static and static is not None:
            numbers = self.static(static)[:, None].expand(-1, self.n_target, -1)
            facts = torch.cat([facts, numbers], dim=2)
            own = own + SERIES_RATE * self.static.embedded(static[:, None])
        if self.series is not None and series is not None:
            if self.training:
                series = series * (torch.rand_like(series, dtype=torch.float) > UNNAMED)
            own = own + SERIES_RATE * nn.functional.embedding(series[:, None], self.series)
        return self.summary(facts) + own

    def _blends(self, x: Tensor, rules: Rules) -> Tensor:
        """`[B, C, H]`. A past input stays at its last value."""
        T, H = self.n_target, self.pred_len
        past = x[:, -1, : x.shape[2] - T, None].expand(-1, -1, H)
        return torch.cat([past, rules.blend.T.unflatten(0, (-1, T))], dim=1)

    def _led(self, x: Tensor, rules: Rules) -> Tensor:
        """`[B, T, H]`: from the rules' blend towards each follower's leader, shifted."""
        assert self.lead_path
        blends = self._blends(x, rules)
        moves = self.lead_path.shifted(x[:, -self.heard :].mT, blends) - blends
        return (self.lead_path.trust[:, None] * moves)[:, -self.n_target :]

    def prepare_from_windows(self, train: Any, validation: Any, refit: bool) -> None:
        x, seen = (by_time(rows.float()) for rows in (train.x_enc, train.observed))
        changes = self.rules.usual_change(x, seen, x.new_full((), 1e-4)).view(len(train.x_enc), -1)
        # The median of the windows that move. A channel that never does is given a little.
        changes = changes.where(changes > 2e-4, torch.nan).nanmedian(0).values
        self.usual_change.copy_(changes.nan_to_num(1e-3))
        for batch in (train, validation):
            rows = torch.cat([batch.x_enc, batch.target], dim=1)
            self.floor.note(*(each[..., -self.n_target :] for each in (rows, batch.zero)))
        if refit:  # the weights that it goes on from have learned on the rest as it is
            return
        if self.known:
            self.known.fit(train.known)
        if self.static:
            self.static.fit(train.static[:, None])
        if self.graph:
            self._start_graph(self.graph, train, validation)

    def _start_graph(self, graph: ChannelGraph, train: Any, validation: Any) -> None:
        """Neighbours and known inputs start as the strongest edges; the others by correlation."""
        x, lag = train.x_enc, self.views.lags[0]
        C, first, idle = x.shape[2], self.n_neighbour, graph.n_channel - graph.n_target
        known = [(i + first, j + first, w) for i, j, w in self.known_edges]  # a file has no others
        logits = torch.zeros(graph.A.shape)
        if C > 1 and x.shape[1] > lag:
            rows = (x[:, lag:] - x[:, :-lag] if lag > 1 else x - x[:, :1])[:, -4 * self.heard :]
            rows = (rows / self.usual_change).clamp(-100, 100).flatten(0, 1).cpu()
            sources = choose_candidates(self.across_channels, rows, known)
            most = min(self.heard, x.shape[1]) // 2
            lags = lagged_correlation(rows, max(most, 1), sources)
            strength, leaders = lags.strength, lags.leaders()
            logits[-C:, -strength.shape[1] :] = start_logits(strength)[-graph.n_target :]
            if self.lead_path:
                ratio = (self.usual_change / self.usual_change[leaders.source]).cpu()
                samples = [[self._sample(batch)] for batch in (train, validation)]
                fit_leads(self.lead_path, leaders._replace(gain=leaders.gain * ratio), samples)
        if not self.starts_flat:
            graph.start_from(logits, [(i - idle, j, w) for i, j, w in known if i >= idle])

    def _sample(self, batch: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Windows, the rules' forecasts and their targets, each `[B, C, steps]`."""
        x, T = batch.x_enc, self.n_target
        y, seen = (by_time(rows[..., -T:].float()) for rows in (x, batch.observed))
        blends = self._blends(x, self.rules(y, seen, self.usual_change[-T:].repeat(len(x))))
        return (
            x[:, -self.heard :].mT,
            blends,
            blends.where(batch.target.mT.isnan(), batch.target.mT),
        )
