"""The models of a backtest, as the user lists them."""

from collections.abc import Mapping, Sequence
from typing import Any

from data_provider.errors import InputError
from exp.config.options import FILE_OPTIONS, FORECAST_TASK, Config
from exp.config.resolve import resolve
from exp.studies.grid.axes import SHARED, Entry, Point

DEFAULT_MODELS = ("Naive", "SeasonalNaive", "Ridge", "GraphPatchTST")
SAME_FOR_ALL = (*SHARED, *FILE_OPTIONS, "task_name", "target", "layout")


def entries(given: Mapping[str, Any], models: Sequence[Any] | None) -> tuple[Config, list[Point]]:
    """The options that all share, and each model's."""
    if not given.get("is_training", 1) or given.get("task_name", FORECAST_TASK) != FORECAST_TASK:
        raise InputError("backtest fits models in the forecast task. For TSlib's, use compare.")
    shared = {**given, "task_name": FORECAST_TASK}
    listed = models or ([given["model"]] if "model" in given else DEFAULT_MODELS)
    points = [
        e.point(shared | e.options) for e in (Entry.of(text, SAME_FOR_ALL) for text in listed)
    ]
    return resolve(shared), points
