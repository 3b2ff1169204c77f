"""Several predictors as one: the weighted mean of their forecasts, quantile by quantile."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from torch import Tensor

from data_provider.dataset import Dataset
from data_provider.errors import listing
from data_provider.origins import Origins
from data_provider.panel import Panel
from exp.forecast.forecast import Forecast
from exp.forecast.predictor import Predictor


class Member(NamedTuple):
    label: str
    weight: float
    predictor: Predictor


@dataclass(frozen=True)
class Blend(Predictor):
    members: Sequence[Member]  # the heaviest first. Their weights add up to 1.
    leaderboard: Sequence[dict[str, Any]]  # of all models that were tried

    @property
    def parts(self) -> Sequence[tuple[Predictor, float]]:
        return [(member.predictor, member.weight) for member in self.members]

    def remarks(self) -> list[str]:
        known = self.schema.known and not any(each.schema.known for each, _ in self.parts)
        unheard = [f"no member of the blend uses {listing(self.schema.known)}"] * bool(known)
        return [*(remark for each, _ in self.parts for remark in each.remarks()), *unheard]

    def last_horizon(self, panel: Panel, quantiles: Sequence[float]) -> Forecast:
        """The notes on the data are the heaviest member's."""
        forecasts = [each.last_horizon(each.matched(panel), quantiles) for each, _ in self.parts]
        first = forecasts[0]
        return replace(
            first,
            mean=self.mean([forecast.mean for forecast in forecasts]),
            quantiles={p: self.mean([f.quantiles[p] for f in forecasts]) for p in quantiles},
            notes=list(dict.fromkeys([*first.notes, *self.remarks()])),
        )

    def stacked(self, data: Dataset, origins: Origins, quantiles: Sequence[float]) -> Tensor:
        return self.mean([each.stacked(data, origins, quantiles) for each, _ in self.parts])

    def mean(self, values: list[Any]) -> Any:
        return weighted_mean(values, [member.weight for member in self.members])


def weighted_mean(values: Sequence[Any], weights: Iterable[float]) -> Any:
    """Where all agree, as on a zero or a constant, it is exact."""
    return values[0] + sum(w * (v - values[0]) for w, v in zip(weights, values, strict=True))
