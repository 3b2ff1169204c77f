"""A tested model against the best simple baseline, in words."""

import math

from exp.output.records import Record

TIE = 1e-3  # of the larger error


def loses(record: Record) -> bool:
    return record["mse"] > record["baseline_mse"] and not _is_tie(record)


def verdict(record: Record) -> str:
    season, (low, high) = record["baseline_season"], sorted((record["mse"], record["baseline_mse"]))
    baseline = "Naive" if season == 1 else f"seasonal naive ({season} rows)"
    if _is_tie(record):
        return f"the model ties with the best simple baseline, {baseline}"
    if loses(record):
        return f"the model loses to {baseline}, whose test MSE is {1 - low / high:.1%} lower"
    return f"the model's MSE is {1 - low / high:.1%} below the best simple baseline, {baseline}"


def repeating(season: int) -> str:
    return "repeating the last value" if season == 1 else f"repeating the last {season} rows"


def _is_tie(record: Record) -> bool:
    return math.isclose(record["mse"], record["baseline_mse"], rel_tol=TIE)
