"""A predictor as one torch module to export, whose tensors are in the file's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_provider.series import readable
from data_provider.time_marks import time_marks
from data_provider.windows import Batch
from exp.forecast.predictor import Predictor
from exp.forecast.scaling import in_units


class Exported(nn.Module):
    def __init__(self, predictor: Predictor, quantiles: Sequence[float]) -> None:
        super().__init__()
        self.predictor, self.model, self.quantiles = predictor, predictor.network.model, quantiles
        scaling, peers = predictor.scaling, predictor.network.peers
        self.means, self.scales = map(torch.tensor, vars(scaling.scaler).values())  # [S, C]
        self.low, self.high = torch.tensor(scaling.ranges).float()
        self.numbers = torch.tensor(peers.numbers) if peers else None
        self.sources = torch.tensor(peers.neighbours if peers else [[]]).long()  # [S, K]

    def forward(
        self,
        values: Tensor,
        series: Tensor,
        clock: Tensor,
        marks: Tensor,
        known: Tensor,
        static: Tensor,
        neighbours: Tensor,
    ) -> list[Tensor]:
        """The mean and then the quantiles. docs/forecast.md describes the inputs."""
        network, schema, B = self.predictor.network, self.predictor.schema, values.shape[0]
        (L, H), targets = network.shape[:2], network.targets
        mean, scale, low, high = (
            rows[series, None] if len(rows) > 1 else rows[None]
            for rows in (self.means, self.scales, self.low, self.high)
        )
        observed = ~values.isnan()
        x = _filled(((values.double() - mean) / scale).float())  # [B, L, C]
        if not schema.calendar:
            marks = x.new_zeros(B, *marks.shape[1:])
        label = L - (network.config.label_len or 0)
        batch = Batch(
            *(x, marks[:, :L], F.pad(x[:, label:], (0, 0, 0, H)), marks[:, label:]),
            clock=clock if schema.has_clock else None,
            target=x.new_zeros(B, H, x.shape[2]),
            known=_filled(known) if schema.known else None,
            static=static if schema.static else None,
            observed=observed,
            zero=(-mean / scale).float()[:, 0].expand(B, -1),
            series=None if self.numbers is None else self.numbers[series],
            neighbours=self._scaled(neighbours, series) if self.sources.numel() else None,
        )
        scaled = self.predictor.scaled(batch, self.quantiles).stacked()  # [1 + Q, B, H, targets]
        low = values.where(observed, low).amin(1, keepdim=True).minimum(low)
        high = values.where(observed, high).amax(1, keepdim=True).maximum(high)
        units = (each[..., targets].double() for each in (mean, scale, low, high))
        return list(in_units(scaled, *units).float().unbind())

    def _scaled(self, neighbours: Tensor, series: Tensor) -> Tensor:
        sources = self.sources[series, None]  # [B, 1, K]
        mean, scale = (rows[:, -1][sources.clamp(min=0)] for rows in (self.means, self.scales))
        return ((neighbours.double() - mean) / scale).float().where(sources >= 0, torch.nan)

    def facts(self) -> dict[str, Any]:
        """That a caller needs to make the inputs."""
        schema = self.predictor.schema
        facts: dict[str, Any] = {"columns": schema.channels, "forecast_columns": schema.targets}
        facts |= {role: names for role in ("known", "static") if (names := getattr(schema, role))}
        if schema.known or schema.static:
            facts["categories"] = schema.categories
        if len(self.means) > 1:
            facts["series"] = readable(self.predictor.scaling.labels).tolist()
        return facts | ({"neighbours": self.sources.tolist()} if self.sources.numel() else {})

    def examples(self, size: int) -> dict[str, Tensor]:
        """Inputs of noise of each channel's size, in windows that start at different times."""
        network, schema = self.predictor.network, self.predictor.schema
        config, calendar = network.config, schema.calendar
        rows = 5 * np.arange(size)[:, None] + np.arange(sum(config.lengths))  # [B, L + H]
        steps, stamps, random = np.arange(rows.max() + 1), None, np.random.default_rng(0)
        if calendar:
            stamps = calendar.stamps(calendar.places(np.array(["2024"], "datetime64[us]")) + steps)
            steps = calendar.clock(stamps)
        series = torch.arange(size) % len(self.means)
        heard = self.sources[series, None] if self.sources.numel() else series[:, None, None]

        def noise(length: int, mean: Tensor, scale: Tensor) -> Tensor:
            draws = random.standard_normal((size, length, mean.shape[2]))
            return (torch.tensor(draws) * scale + mean).float()

        def codes(*shape: int, names: Sequence[str]) -> Tensor:
            return torch.tensor(random.integers(0, 3, (*shape, max(len(names), 1)))).float()

        values = noise(config.seq_len, self.means[series, None], self.scales[series, None])
        values[1:, ::7] = torch.nan
        return {
            "values": values,
            "series": series,
            "clock": torch.tensor(steps[rows[:, 0]]),
            "marks": torch.tensor(time_marks(stamps, len(steps), config.embed, config.freq)[rows]),
            "known": codes(*rows.shape, names=schema.known),
            "static": codes(size, names=schema.static),
            "neighbours": noise(
                max(network.shape.heard, 1), self.means[heard, -1], self.scales[heard, -1]
            ),
        }


def _filled(rows: Tensor) -> Tensor:
    """`[B, steps, C]`, where NaN is the last value before it, or else the first after it, or 0."""
    steps = rows.shape[1]
    for side in (1, -1):
        for reach in (side << bit for bit in range((steps - 1).bit_length())):
            rows = rows.where(~rows.isnan(), F.pad(rows, (0, 0, reach, -reach), value=torch.nan))
    return rows.where(~rows.isnan(), 0)
