"""A tested model against the best simple baseline, in words."""

import math
from collections.abc import Mapping
from typing import Any

TIE = 1e-3  # of the larger error

Figures = Mapping[str, Any]


def is_worse(error: float, baseline: float) -> bool:
    return error > baseline and not math.isclose(error, baseline, rel_tol=TIE)


def loses(figures: Figures) -> bool:
    return is_worse(*_contest(figures)[1:3])


def verdict(figures: Figures) -> str:
    metric, error, simple, season = _contest(figures)
    baseline = "Naive" if season == 1 else f"seasonal naive ({season} rows)"
    if is_worse(error, simple):
        return (
            f"the model loses to {baseline}, whose test {metric} is {1 - simple / error:.1%} lower"
        )
    if is_worse(simple, error):
        gain = 1 - error / simple
        return f"the model's {metric} is {gain:.1%} below the best simple baseline, {baseline}"
    return f"the model ties with the best simple baseline, {baseline}"


def repeating(season: int) -> str:
    return "repeating the last value" if season == 1 else f"repeating the last {season} rows"


def _contest(figures: Figures) -> tuple[str, float, float, int]:
    """The metric that the task goes by, the model's error, and the baseline's error and season."""
    if rule := figures.get("rule"):
        return "quantile loss", figures["sql"], rule["sql"], rule["season"]
    return "MSE", figures["mse"], figures["baseline_mse"], figures["baseline_season"]
